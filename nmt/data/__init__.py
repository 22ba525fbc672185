"""From files to pairs, to cleaned pairs, to ids on disk, to batches."""
