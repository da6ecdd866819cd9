"""Reading a project, and telling the labeler. Nothing here writes to Label Studio."""
