"""Workers without a rank lease from the seed of their job's latest run, on any node."""

from servers import encode, eventually


def opened(cluster, node):
    return f"seedd.open({cluster.job!r}, socket={node.socket!r})"


def keys(cluster, section):
    return {key for key in cluster.etcd.stored() if f"/{section}/{cluster.job}" in key}


def seeds_of_a_lease(cluster, worker, source):
    """A new lease name's marks show them: two, if the seed changes while a request is under way."""
    before = keys(cluster, "marks")
    worker.send(f"{source}.lease('name{len(before)}', 1).offset").value()
    return {int(key.split("/")[5], 16) for key in keys(cluster, "marks") - before}


def wait_until_published(cluster, seed):
    def is_published():
        writes = cluster.etcd.writes_since(cluster.revision)
        return any("/latest/" in key and seed.to_bytes(8, "little") in run for key, run in writes)

    eventually(is_published)


def test_a_job_on_one_node_lends_its_seed_to_other_nodes(cluster):
    a, b = cluster.nodes(2)
    rank = cluster.joined([a])
    rank.send("job.adopt_seed(99)").value()
    assert seeds_of_a_lease(cluster, rank, opened(cluster, a)) == {99}
    wait_until_published(cluster, 99)
    assert seeds_of_a_lease(cluster, rank, opened(cluster, b)) == {99}


def test_a_worker_on_another_node_follows_the_job_to_a_new_seed(cluster):
    a, b = cluster.nodes(2)
    worker = cluster.ranks(1)
    rank = cluster.joined([a], seed=1)
    wait_until_published(cluster, 1)
    worker.send(f"(worker := {opened(cluster, b)}) is None").value()
    assert seeds_of_a_lease(cluster, worker, "worker") == {1}
    assert cluster.start(rank[0], a, 0, 1, seed=2).value() == 2
    eventually(lambda: seeds_of_a_lease(cluster, worker, "worker") == {2})


def test_the_seed_of_an_expired_run_is_kept_with_marks_and_never_guessed(cluster):
    a, b = cluster.nodes(2, etcd_lost_seconds=2, etcd_keep_seconds=2)
    others = cluster.etcd.stored()
    (rank,) = cluster.ranks(1)
    names = {when: f"{when}-{cluster.job}" for when in ("never", "before", "during")}
    for number, (when, cluster.job) in enumerate(names.items()):
        for node, seed in ((a, 100 + number), (b, 200 + number)):
            cluster.start(rank, node, 0, 1, seed=seed).value()
            wait_until_published(cluster, seed)
            if (when, node) in (("before", a), ("during", b)):
                rank.send("lease(job, 1)").value()
    rank.send("job.close()").value()
    cluster.job = names["never"]
    eventually(lambda: not any("/runs/" in key for key in cluster.etcd.stored() - others))
    eventually(lambda: not keys(cluster, "latest"))
    assert "no run of job" in rank.send(f"lease({opened(cluster, a)}, 1)").error()
    for cluster.job, seed in ((names["before"], 201), (names["during"], 202)):
        latest = {"key": encode(*keys(cluster, "latest"))}
        assert "lease" not in cluster.etcd.ask("/v3/kv/range", latest)["kvs"][0]
        assert seeds_of_a_lease(cluster, rank, opened(cluster, a)) == {seed}
        assert a.seedctl("forget", "--marks", cluster.job).returncode == 0
        assert not keys(cluster, "latest")


def test_a_run_that_ends_before_etcd_hears_of_it_is_the_latest(cluster):
    proxy = cluster.proxy()
    a, b = cluster.node([proxy.url], etcd_lost_seconds=4), cluster.node()
    rank = cluster.joined([b], seed=1)
    wait_until_published(cluster, 1)
    proxy.cut = True
    cluster.start(rank[0], a, 0, 1, seed=2).value()
    rank.send("job.close()").value()
    proxy.cut = False
    wait_until_published(cluster, 2)
    assert seeds_of_a_lease(cluster, rank, opened(cluster, b)) == {2}


def test_an_older_run_does_not_become_the_latest_again(cluster):
    a, b = cluster.nodes(2)
    older = cluster.joined([a])
    wait_until_published(cluster, cluster.seed)
    cluster.lease(older, 1)
    cluster.joined([b], seed=2)
    wait_until_published(cluster, 2)
    a.kill()
    a.start()
    older.send("verify(), job.adopt_seed(99)").value()
    for node in (a, b):
        assert seeds_of_a_lease(cluster, older, opened(cluster, node)) == {2}


def test_leases_that_a_node_could_not_follow_are_refused(cluster):
    node = cluster.node()
    (rank,) = cluster.joined([node])
    names = [f"{cluster.job}-{at}" for at in range(257)]
    rank.send(f"len([join(name, {node.socket!r}, 0, 1, 1) for name in {names}])").value()
    rank.send(f"len(workers := [seedd.open(name) for name in {names}])").value()
    rank.send("len([lease(worker, 1) for worker in workers[1:]])").value()
    assert "at most 256 jobs" in rank.send("lease(workers[0], 1)").error()
    rank.send("workers.pop().close()").value()
    eventually(lambda: "value" in rank.send("lease(workers[0], 1)").answer())
    rank.send("[worker.close() for worker in workers] and None").value()


def test_lease_names_past_the_limit_are_refused(cluster):
    rank = cluster.joined([cluster.node()])
    cluster.lease(rank, 1)
    (own,) = keys(cluster, "marks")
    puts = [{"request_put": {"key": encode(f"{own}{at}")}} for at in range((1 << 15) - 2)]
    for at in range(0, len(puts), 128):
        cluster.etcd.ask("/v3/kv/txn", {"success": puts[at : at + 128]})
    rank.send("job.lease('last', 1).offset").value()
    assert "at most 32768 lease names" in rank.send("job.lease('more', 1)").error()
    cluster.lease(rank, 1 << 50)
    cluster.etcd.ask("/v3/kv/deleterange", {"key": encode(own), "range_end": encode(own + "a")})
    cluster.revision = cluster.etcd.put("the start")
