import torch

from nmt.models.positions import rotate, rotations


def test_rotary_scores_depend_on_the_distance_alone():
    torch.manual_seed(0)
    q, k = torch.randn(2, 1, 1, 8)

    def score(query_position, key_position):
        turned_q = rotate(q, rotations(torch.tensor([query_position]), 8))
        return (turned_q * rotate(k, rotations(torch.tensor([key_position]), 8))).sum()

    torch.testing.assert_close(score(5, 2), score(43, 40))
    torch.testing.assert_close(score(7, 7), (q * k).sum())
    assert not torch.isclose(score(5, 2), score(2, 5))
