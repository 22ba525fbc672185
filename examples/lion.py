"""Lion (Chen and others, 2023), an optimiser that steps by the sign of the momentum.

nmt train --plugin examples/lion.py optim.name=lion.Lion optim.lr=0.001
"""

import torch


class Lion(torch.optim.Optimizer):
    def __init__(self, parameters, lr, weight_decay, betas=(0.9, 0.99)):
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "betas": betas})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for_the_step, for_the_momentum = group["betas"]
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                direction = weight.grad.lerp(state["momentum"], for_the_step).sign()
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(direction, alpha=group["lr"])
                state["momentum"].lerp_(weight.grad, 1 - for_the_momentum)
