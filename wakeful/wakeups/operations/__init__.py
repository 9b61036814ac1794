"""The operations that people and agents perform on wake-ups. Every interface calls these."""
