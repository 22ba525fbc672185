"""A corpus as token ids: their store on disk, sampling, augmentation and batches."""
