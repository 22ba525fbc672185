"""The focal loss (Lin and others, 2017), which weighs down the tokens that the model finds easy.

nmt train --plugin examples/focal_loss.py train.loss=focal_loss.focal train.loss_args.gamma=1
"""


def focal(logits, targets, label_smoothing, gamma=1.0):
    """Each token's loss. With gamma=0, it is the usual smoothed cross-entropy."""
    log_probs = logits.log_softmax(dim=-1)  # (tokens, vocabulary)
    of_target = log_probs.gather(1, targets[:, None])[:, 0]
    difficulty = (1 - of_target.exp()).clamp(min=1e-6)  # at 0, a root has no gradient
    focused = -(difficulty**gamma) * of_target
    return (1 - label_smoothing) * focused - label_smoothing * log_probs.mean(dim=-1)
