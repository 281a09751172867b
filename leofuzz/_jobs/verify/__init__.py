"""`leofuzz verify`: from analysers' warnings to targets and verdicts."""
