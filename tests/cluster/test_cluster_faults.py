"""Draws go on, and what needs agreement either happens once or fails with the cause."""

import base64
import itertools
import json

from servers import eventually, free_ports


def test_the_etcd_leader_is_killed(cluster):
    etcd = cluster.etcd
    leader = etcd.leader()
    a, b, c = (cluster.node(etcd.urls[leader:] + etcd.urls[:leader]) for _ in range(3))
    ranks = cluster.launch([a, b, None])
    cluster.wait_for_entries(2)
    etcd.members[leader].kill()
    try:
        ranks += cluster.launch([None, None, c])
        ranks.value()
        cluster.lease(ranks, 100, times=20)
        ranks.send("draw()").value()
        ranks.send("verify()").value()
    finally:
        etcd.members[leader].start()
        eventually(etcd.is_up)


def test_a_frozen_endpoint_is_left(cluster):
    proxy = cluster.proxy()
    a, b = cluster.node([proxy.url, cluster.etcd.urls[1]], etcd_lost_seconds=6), cluster.node()
    ranks = cluster.joined([a, b])
    proxy.cut = True
    ranks.send("verify()").value()


def test_a_node_is_cut_off_and_healed(cluster):
    proxy = cluster.proxy()
    a, c = cluster.nodes(2)
    b = cluster.node([proxy.url], etcd_lost_seconds=4)
    ranks = cluster.joined([a, b, b, c])
    cluster.lease(ranks, 10)
    proxy.cut = True
    ranks.send("draw()").value()
    others = type(ranks)([ranks[0], ranks[3]]).send("verify()")
    ranks[1].send("verify(timeout=0.5)")
    ranks[2].send("verify(timeout=0.5)")
    assert (
        f'needs etcd, which did not serve node "node2" in time ({proxy.url}' in ranks[1:3].error()
    )
    ranks[1].send("lease(job, 1 << 50)")
    assert 'lost node "node2" with ranks 1, 2' in others.error()
    assert "needs etcd" in ranks[1].error()
    cluster.lease(others, 1 << 50)
    (unheard,) = a.report("show", cluster.job)["unheard_nodes"]
    assert (unheard["node"], unheard["state"]) == ("node2", "lost")
    assert c.report("check", cluster.job)["verdict"] == "incomplete"

    proxy.cut = False
    eventually(lambda: "unheard_nodes" not in a.report("show", cluster.job))
    ranks.send("verify()").value()
    cluster.lease(ranks, 1 << 50)


def test_old_news_of_a_loss_fails_no_call(cluster):
    to_b, to_c = cluster.proxy(), cluster.proxy()
    a, b = cluster.node(), cluster.node([to_b.url], etcd_lost_seconds=4)
    c = cluster.node([to_c.url], etcd_lost_seconds=600)
    ranks = cluster.joined([a, b, c])

    def unheard():
        return [node["state"] for node in a.report("show", cluster.job).get("unheard_nodes", [])]

    def is_watch_of_news(body):
        key = json.loads(body).get("create_request", {}).get("key", "")
        return base64.b64decode(key).endswith(b"/news/")

    # b can answer for its ranks, but not renew its lease.
    to_b.edit = lambda body: json.dumps({"ID": "none"}).encode() if b'"TTL"' in body else body
    eventually(lambda: unheard() == ["lost"])
    assert 'lost node "node1"' in ranks[2].send("verify()").error()
    assert 'lost node "node1"' in ranks[:2].send("verify()").error()
    to_c.delay_reply = is_watch_of_news
    to_b.edit = lambda body: body
    eventually(lambda: unheard() == ["silent"])
    ranks.send("verify()").value()


def test_the_opening_daemon_is_killed_during_a_join(cluster):
    a = cluster.node(etcd_lost_seconds=2)
    b, c = cluster.nodes(2)
    ranks = cluster.launch([a, None, None])
    cluster.wait_for_entries(1)
    ranks += cluster.launch([None, b, None])
    cluster.wait_for_entries(2)
    a.kill()
    a.start()
    # b enters a second attempt once the first has gone with a's lease, and so does a.
    cluster.wait_for_entries(4)
    ranks += cluster.launch([None, None, c])
    ranks.value()
    ranks.send("verify()").value()


def test_a_daemon_that_stays_dead_is_missed_by_the_join(cluster):
    a, b = cluster.node(), cluster.node(etcd_lost_seconds=2)
    (survivor,) = cluster.launch([a, None, None])
    cluster.wait_for_entries(1)
    (orphan,) = cluster.launch([None, b, None])
    cluster.wait_for_entries(2)
    b.kill()
    orphan.kill()
    eventually(
        lambda: not any(key.endswith("/node1") for key in cluster.etcd.stored() & entries(cluster))
    )
    (last,) = cluster.launch([None, None, cluster.node()], lambda rank: {"timeout": 0.2})
    assert "rank 1 did not join" in last.error()
    assert "rank 1 did not join" in survivor.error()


def entries(cluster):
    return {key for key, _ in cluster.etcd.writes_since(cluster.revision) if "/nodes/" in key}


def test_a_daemon_restarts_between_calls(cluster):
    a, b = cluster.nodes(2)
    ranks = cluster.joined([a, b, b])
    ranks.send("verify()").value()
    cluster.lease(ranks, 10)
    b.kill()
    ranks.send("draw()").value()
    b.start()
    ranks.send("verify()").value()
    cluster.lease(ranks, 1 << 40)


def test_the_first_reply_to_every_write_is_lost(cluster):
    proxies = [cluster.proxy() for _ in range(2)]
    lost = []
    turns = itertools.cycle([True, False, False])

    def is_first_try(body):
        changes = json.loads(body).get("success", [])
        keys = [
            base64.b64decode(change["request_put"]["key"])
            for change in changes
            if "request_put" in change
        ]
        # Each try at a mark asks for another block, so some must be let through.
        losing = next(turns) if b"/marks/" in b"".join(keys) else keys and (keys, body) not in lost
        if losing:
            lost.append((keys, body))
        return losing

    for proxy in proxies:
        proxy.lose_reply = is_first_try
    ranks = cluster.joined([cluster.node([proxy.url]) for proxy in proxies])
    ranks.send("verify()").value()
    for power in range(20, 50, 5):
        cluster.lease(ranks, 1 << power)
    for kind in (b"/joins/", b"/nodes/", b"/verdict", b"/arrivals/", b"/outcome", b"/marks/"):
        assert any(kind in key for keys, _ in lost for key in keys)


def test_a_watch_is_cancelled_by_compaction(cluster):
    cluster.etcd.put("more")
    cluster.revision = cluster.etcd.put("the start")
    cluster.etcd.ask("/v3/kv/compaction", {"revision": cluster.revision})
    proxy = cluster.proxy()
    behind = set()

    def fall_behind(body):
        request = json.loads(body)
        if "create_request" not in request or body in behind:
            return body
        behind.add(body)
        request["create_request"]["start_revision"] = 1
        return json.dumps(request).encode()

    proxy.edit = fall_behind
    a, b = cluster.node([proxy.url]), cluster.node()
    ranks = cluster.launch([a, None])
    eventually(lambda: any(b"compact_revision" in reply for reply in proxy.replies))
    ranks += cluster.launch([None, b])
    ranks.value()
    ranks.send("verify()").value()


def test_a_relaunch_ignores_the_keys_of_the_dead_run(cluster):
    nodes = cluster.nodes(2)
    dead = cluster.joined(nodes, seed=1)
    dead.send("verify(1)").value()
    for process in (*nodes, *dead):
        process.kill()
    for node in nodes:
        node.start()
    assert entries(cluster) <= cluster.etcd.stored()
    ranks = cluster.joined(nodes, seed=2)
    assert cluster.seed == 2
    ranks.send("verify(2)").value()


def test_a_relaunch_outlasts_the_entry_of_a_dead_join(cluster):
    old = cluster.node(etcd_lost_seconds=2)
    (dead,) = cluster.launch([old, None, None], lambda rank: {"seed": 1})
    cluster.wait_for_entries(1)
    old.kill()
    dead.kill()
    a, b = cluster.nodes(2)
    ranks = cluster.launch([a, None], lambda rank: {"seed": 2})
    cluster.wait_for_entries(2)
    ranks += cluster.launch([None, b])
    assert ranks.value() == 2


def test_ranks_that_give_up_free_their_places(cluster):
    a, b = cluster.nodes(2)
    (dead,) = cluster.launch([a, None], lambda rank: {"seed": 1})
    cluster.wait_for_entries(1)
    stale = entries(cluster)
    dead.kill()
    eventually(lambda: not stale & cluster.etcd.stored(), seconds=10)
    cluster.joined([b, a], seed=2)


def test_a_restart_on_other_nodes_at_another_size(cluster):
    a, b, c, d, e = cluster.nodes(5)
    ranks = cluster.joined([a, a, b, b])
    seed = cluster.seed
    ranks.send("draw()").value()
    cluster.lease(ranks, 100, times=3)
    state = ranks.send("job.state_dict()").value()
    expected = ranks.send("draw()").value()
    for process in (a, b, *ranks):
        process.kill()
    ranks = cluster.joined([c, d, e])
    ranks.send(f"job.load_state_dict({state})").value()
    assert ranks.send("job.seed").value() == seed
    assert ranks.send("draw()").value() == expected
    cluster.lease(ranks, 100, times=3)


def test_without_etcd_one_node_joins_and_several_are_told_why_not(cluster):
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    node = cluster.node([url])
    ranks = cluster.joined([node, node])
    ranks.send("verify()").value()
    assert node.report("check", cluster.job)["runs"][0]["state"] == "running"
    cluster.job += "-larger"
    error = cluster.launch([node, None], lambda rank: {"timeout": 0.1}).error()
    assert "needs etcd" in error
    assert url in error


def test_a_damaged_mark_is_not_taken_for_zero(cluster):
    ranks = cluster.joined(cluster.nodes(2))
    cluster.lease(ranks[:1], 10)
    (key,) = (key for key in cluster.etcd.stored() if f"marks/{cluster.job}" in key)
    cluster.etcd.put(key, "\x7f\x7f\x7f")
    assert "damaged lease mark" in ranks[1].send("lease(job, 1)").error()
