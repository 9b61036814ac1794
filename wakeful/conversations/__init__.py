"""Conversations, their members and their messages. Posting a message queues its runs."""
