from nmt.system import memory


def test_the_tightest_limit_of_the_processs_groups_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_OWN_GROUP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.available_bytes() > 10**6
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / "job/memory.max").write_text("1000000\n")
    assert memory.available_bytes() < 10**6
