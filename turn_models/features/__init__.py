"""What the models read: log-mel, prosody, word vectors and tf.data pipelines."""
