"""From a crash report, a diff or warnings to a campaign, and from that to verdicts."""
