"""`headline`: the time to trigger the harder bugs, beside the peers, and the cost of searching."""
