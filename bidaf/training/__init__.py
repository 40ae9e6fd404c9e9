"""From a prepared folder to a checkpoint."""
