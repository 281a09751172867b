"""`leofuzz repro`: from crash reports to targets and verdicts."""
