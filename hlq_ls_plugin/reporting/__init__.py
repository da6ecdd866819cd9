"""What a lead reads: the status, the findings and the exports."""
