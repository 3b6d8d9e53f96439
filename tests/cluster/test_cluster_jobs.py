"""A job on several nodes gets what a job on one gets."""

import os
import re

import pytest
from servers import eventually


def test_three_nodes_draw_one_seed_and_the_same_numbers(cluster):
    a, b, c = cluster.nodes(3)
    ranks = cluster.joined([a, b, a, c, b])
    assert ranks.send("draw()").value() != [0, 0, 0, 0]
    assert {node.report("jobs")[0]["seed"] for node in (a, b, c)} == {str(cluster.seed)}


def test_a_seed_given_on_one_node_holds_on_all(cluster):
    a, b = cluster.nodes(2)
    assert cluster.launch([a, a, b], lambda rank: {"seed": 7} if rank == 2 else {}).value() == 7
    assert a.report("jobs")[0]["seed_drawn"] is False


@pytest.mark.parametrize(
    ("usual", "odd", "words"),
    [
        ({"seed": 1}, {"seed": 2}, "seed: rank 1 has 2, but ranks 0, 2, 3 have 1"),
        ({}, {"mesh": {"dp": 2, "tp": 2}}, "mesh: rank 1 has dp=2 x tp=2, but ranks 0, 2, 3"),
        ({}, {"world_size": 3}, "world size: rank 1 has 3, but ranks 0, 2, 3 have 4"),
    ],
)
def test_disagreement_fails_every_rank_and_names_the_culprit(cluster, usual, odd, words):
    a, b, c = cluster.nodes(3)
    assert words in cluster.launch([a, a, b, c], lambda rank: odd if rank == 1 else usual).error()


def test_missing_ranks_are_named(cluster):
    a, b = cluster.nodes(2)
    ranks = cluster.launch([a, a, None, None, None, None])
    cluster.wait_for_entries(1)
    # b lacks one of its own, and a third node never comes.
    ranks.append(cluster.start(cluster.ranks(1)[0], b, 2, 6, local_size=2, timeout=0.1))
    assert "ranks 3-5 did not join" in ranks.error()


def test_calls_cross_nodes_and_leave_no_pile_of_keys(cluster):
    a, b, c = cluster.nodes(3)
    ranks = cluster.joined([a, a, b, b, c, c], mesh={"dp": 3, "tp": 2})
    before = cluster.etcd.stored()
    ranks.send("verify()").value()
    assert re.search(r'"w".*rank 4', ranks.send("verify(job.rank == 4)")[::2].error())
    ranks[1::2].value()
    for _ in range(5):
        ranks.send("verify(over=['dp', 'tp'])").value()
    calls = {key.rsplit("/", 1)[0] for key in cluster.etcd.stored() - before if "/outcome" in key}
    assert len(calls) == 3


def test_parts_larger_than_an_etcd_request_cross_nodes(cluster):
    a, b = cluster.nodes(2)
    ranks = cluster.joined([a, b])
    tensors = "{f'{at:0900}': np.full(1, job.rank * (at == 2999)) for at in range(3000)}"
    assert "2999" in ranks.send(f"job.verify({tensors})").error()


def test_host_tensors_need_a_lent_transport(cluster):
    ranks = cluster.joined(cluster.nodes(2))
    for rank in ranks.send("job.broadcast({'w': np.full(4, job.rank)})"):
        assert "lent" in rank.error()


def test_a_late_rank_is_named_and_never_paired_with_the_next_call(cluster):
    a, b = cluster.nodes(2)
    ranks = cluster.joined([a, b, a])
    error = ranks[::2].send("verify(timeout=0.5)").error()
    assert "did not reach" in error
    assert ranks[1].send("verify()").error() == error
    ranks.send("verify()").value()


def test_ranks_in_different_calls_are_told(cluster):
    ranks = cluster.joined(cluster.nodes(2))
    ranks[0].send("verify()")
    ranks[1].send("job.state_dict()")
    assert re.search("rank 1 is in .*, but rank 0 is in", ranks.error())


def test_a_death_on_another_node_ends_a_waiting_call(cluster):
    a, b = cluster.nodes(2)
    ranks = cluster.joined([a, b, b])
    ranks[0].send("verify()")
    ranks[2].kill()
    assert re.search(r'rank 2 \(process \d+ on node "node1"\) .* has died', ranks[0].error())
    assert (
        cluster.start(new := cluster.ranks(1)[0], b, 2, 3, 2, replace=True).value() == cluster.seed
    )
    assert "replacement" in new.send("verify()").error()


def test_leases_are_disjoint_and_taken_in_blocks(cluster):
    a, b, bystander = cluster.nodes(3)
    ranks = cluster.joined([a, a, b])
    before = cluster.etcd.operations()
    cluster.lease(ranks, 1000, times=1000)
    assert cluster.etcd.operations() - before < 100
    actor = cluster.ranks(1)
    cluster.lease(actor, 1000, source=f"seedd.open({cluster.job!r}, socket={bystander.socket!r})")


def test_marks_are_forgotten_only_once_the_job_has_ended_everywhere(cluster):
    a, b = cluster.nodes(2)
    rank = cluster.joined([a], seed=1)
    rank.send("lease(job, 1 << 40)").value()
    state = rank.send("job.state_dict()").value()
    eventually(lambda: any(f"latest/{cluster.job}" in key for key in cluster.etcd.stored()))
    cluster.wait_for_entries(1)
    assert "running on another node" in b.seedctl("forget", "--marks", cluster.job).stderr
    rank.send("job.close()").value()
    eventually(lambda: b.seedctl("forget", "--marks", cluster.job).returncode == 0)
    assert not any(f"marks/{cluster.job}" in key for key in cluster.etcd.stored())
    cluster.revision = cluster.etcd.put("the marks start again")

    # Saved state brings them back, and takes away the block that b has got meanwhile.
    first, second = cluster.joined([a], seed=1), cluster.joined([b], seed=1)
    assert second.send("lease(job, 1)").value() == 0
    first.send(f"job.load_state_dict({state})").value()
    eventually(lambda: second.send("lease(job, 1)").value() >= 1 << 40)


def test_a_job_that_lends_collectives_is_shown_and_leased_through_etcd(cluster, tmp_path):
    a, b = cluster.nodes(2)
    ranks = cluster.joined([a, b, b], lend_in=str(tmp_path))
    ranks.send("draw()").value()
    cluster.lease(ranks, 10, times=3)
    eventually(lambda: len(a.report("show", cluster.job)["ranks"]) == 3)
    assert a.report("check", cluster.job)["verdict"] == "agree"


def test_launches_of_one_name_are_told_apart_by_what_their_nodes_share(cluster):
    nodes = cluster.nodes(2)

    def launch(port):
        def options(rank):
            own = {"GROUP_RANK": str(rank), "TORCHELASTIC_RESTART_COUNT": str(rank)}
            return {"seed": port, "launcher": {"MASTER_PORT": str(port)} | own}

        return options

    halves = [
        cluster.launch([nodes[0], None], launch(1)),
        cluster.launch([None, nodes[1]], launch(2)),
    ]
    cluster.wait_for_entries(2)
    halves[0] += cluster.launch([None, nodes[1]], launch(1))
    halves[1] += cluster.launch([nodes[0], None], launch(2))
    assert [ranks.value() for ranks in halves] == [1, 2]


def test_a_rank_on_two_nodes_is_refused(cluster):
    a, b = cluster.nodes(2)
    ranks = cluster.launch([a, None])
    cluster.wait_for_entries(1)
    ranks += cluster.launch([b, None], lambda rank: {"timeout": 0.1})
    assert 'is on nodes "node0" and "node1"' in ranks.error()


def test_any_node_shows_and_checks_the_whole_job(cluster):
    a, b, bystander = cluster.nodes(3)
    ranks = cluster.joined([a, b, a, b])
    ranks.send("draw()").value()
    for node in (a, bystander):
        shown = node.report("show", cluster.job)
        assert shown["state"] == "running"
        assert [(rank["node"], rank["draws"]) for rank in shown["ranks"]] == [
            (f"node{number % 2}", 1) for number in range(4)
        ]
        assert node.report("check", cluster.job)["verdict"] == "agree"
    ranks.send("job.stream('shared', []).normal_(np.zeros(3 + (job.rank == 3))) is None").value()
    ranks.send("job.close()").value()
    eventually(lambda: a.report("show", cluster.job)["state"] == "ended")
    checked = a.report("check", cluster.job)
    assert checked["verdict"] == "differ"
    assert "rank 3" in checked["differences"][0]["what"]


def test_names_stay_text_and_only_marks_and_their_seed_outlive_a_job(cluster):
    cluster.job = '../x/"%\n\x1b名/'
    before = cluster.etcd.stored()
    ranks = cluster.joined(cluster.nodes(2, etcd_lost_seconds=3, etcd_keep_seconds=3))
    ranks.send("verify()").value()
    cluster.lease(ranks, 5)
    assert all(key.startswith(f"seedd/1/{os.getuid()}/") for key in cluster.etcd.stored())
    ranks.send("job.close()").value()
    name = '..%2Fx%2F"%25%0A%1B名%2F'
    mark = f"seedd/1/{os.getuid()}/marks/{name}/{cluster.seed:016x}/rollouts"
    eventually(
        lambda: cluster.etcd.stored() - before == {mark, f"seedd/1/{os.getuid()}/latest/{name}"}
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_another_user_neither_sees_nor_joins_the_job(cluster):
    a, b = cluster.nodes(2)
    os.chmod(cluster.folder, 0o755)
    ranks = cluster.ranks(2)
    ranks[1].send("os.seteuid(65534)").value()
    cluster.start(ranks[0], a, 0, 2, timeout=1)
    cluster.start(ranks[1], b, 1, 2, timeout=1)
    assert "rank 1 did not join" in ranks[0].error()
    assert "rank 0 did not join" in ranks[1].error()
    cluster.joined([a, b])
    assert "no run of job" in ranks[1].send(f"lease(seedd.open({cluster.job!r}), 1)").error()
    ranks[1].kill()


def test_load_follows_nodes_not_ranks_or_draws(cluster):
    a, b = cluster.nodes(2, etcd_lost_seconds=600)

    def writes(places):
        start = cluster.etcd.put("now")
        ranks = cluster.joined(places)
        ranks.send("len([draw() for _ in range(1000)])").value()
        return sum(key.startswith("seedd") for key, _ in cluster.etcd.writes_since(start))

    few = writes([a, b])
    cluster.job += "-larger"
    assert writes([a, a, a, b, b, b]) == few
