"""What the django-q2 cluster hosts: a poller in its pusher, and a dispatcher in each worker."""
