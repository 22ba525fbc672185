"""What `attention_kernels` computes, with a full matrix of scores and without Triton."""

import torch


def _attention(q, k, v, spans, before, after, scale):
    keys = torch.arange(len(k), device=k.device)
    ahead = keys - torch.arange(len(q), device=q.device)[:, None]
    seen = (spans[:, :1] <= keys) & (keys < spans[:, 1:2]) & (-before <= ahead) & (ahead <= after)
    scores = torch.einsum("qhd,khd->hqk", q.float(), k.float()) * scale
    weights = scores.masked_fill(~seen, -1e30).softmax(dim=-1) * seen
    return torch.einsum("hqk,khd->qhd", weights, v.float()).to(q.dtype).contiguous(), weights


def forward(q, k, v, *limits):
    return _attention(q, k, v, *limits)[0], torch.zeros(q.size(1), len(q), device=q.device)


def backward(gradient, q, k, v, output, log_sums, spans, key_spans, before, after, scale):
    weights = _attention(q, k, v, spans, before, after, scale)[1]
    queries = torch.arange(len(q), device=q.device)[:, None]
    weights = weights * ((key_spans[:, 0] <= queries) & (queries < key_spans[:, 1]))
    of_weights = torch.einsum("qhd,khd->hqk", gradient.float(), v.float())
    of_scores = weights * (of_weights - (weights * of_weights).sum(dim=-1, keepdim=True)) * scale
    gradients = (
        torch.einsum("hqk,khd->qhd", of_scores, k.float()),
        torch.einsum("hqk,qhd->khd", of_scores, q.float()),
        torch.einsum("hqk,qhd->khd", weights, gradient.float()),
    )
    return tuple(each.to(q.dtype).contiguous() for each in gradients)
