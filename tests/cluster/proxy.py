"""The network between a daemon and etcd, with faults."""

import re
import socket
import socketserver
import threading
import time
from contextlib import suppress


class Proxy(socketserver.ThreadingTCPServer):
    """`edit` may change a request's body. If `lose_reply` holds for it, etcd's reply is lost;
    while `delay_reply` does, the reply waits."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Connection)
        self.port = port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.cut = False
        self.edit = lambda body: body
        self.lose_reply = self.delay_reply = lambda body: False
        self.replies = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *exception):
        self.delay_reply = lambda body: False
        self.shutdown()
        self.server_close()


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    losing = deaf = False
    body = b""

    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.port)) as etcd:
            threading.Thread(target=self.return_replies, args=(etcd,), daemon=True).start()
            while head := b"".join(iter(lambda: self.rfile.readline().rstrip() + b"\r\n", b"\r\n")):
                length = re.search(rb"Content-Length: (\d+)", head)
                body = self.server.edit(self.rfile.read(int(length[1])))
                head = head.replace(length[0], b"Content-Length: %d" % len(body))
                if not self.is_deaf():
                    self.body, self.losing = body, self.server.lose_reply(body)
                    etcd.sendall(head + b"\r\n" + body)
            etcd.shutdown(socket.SHUT_RDWR)

    def is_deaf(self):
        """A connection that has lost bytes stays silent, as if a firewall had forgotten it."""
        self.deaf |= self.server.cut
        return self.deaf

    def return_replies(self, etcd):
        with suppress(OSError):
            while (reply := etcd.recv(1 << 16)) and not self.losing:
                while self.server.delay_reply(self.body):
                    time.sleep(0.03)
                if not self.is_deaf():
                    self.server.replies.append(reply)
                    self.request.sendall(reply)
            self.request.shutdown(socket.SHUT_RDWR)
