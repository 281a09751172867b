"""`lasting`: what long queues, many workers and many hours cost."""
