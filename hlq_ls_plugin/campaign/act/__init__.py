"""Making Label Studio match a decision. Any step can be cut short and run again."""
