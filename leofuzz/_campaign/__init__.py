"""The controller: queues, energy and stages around the C engine, and the OUT folder."""
