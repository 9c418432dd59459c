"""What a server process holds: the loaded models, the worker processes and their queue."""
