"""Stand-ins for the stores of launchers that the tests cannot count on having."""

import socket
import socketserver
import struct
import threading


class TorchStore(socketserver.ThreadingTCPServer):
    """The four queries of PyTorch's TCPStore that ccc makes."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _TorchClient)
        self.values = {}
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A test may kill a client."""

    def server_close(self):
        self.shutdown()
        super().server_close()


class _TorchClient(socketserver.StreamRequestHandler):
    def number(self):
        return struct.unpack("q", self.rfile.read(8))[0]

    def text(self):
        return self.rfile.read(self.number())

    def handle(self):
        if self.rfile.read(5) != struct.pack("=BI", 0, 0x3C85F7CE):
            return
        values = self.server.values
        while query := self.rfile.read(1):
            key = self.text()
            if query[0] == 1:
                values[key] = self.text()
            elif query[0] == 3:
                self.wfile.write(struct.pack("q", len(values[key])) + values[key])
            elif query[0] == 4:
                amount = self.number()
                with self.server.lock:
                    total = int(values.get(key, 0)) + amount
                    values[key] = b"%d" % total
                self.wfile.write(struct.pack("q", total))


class Pmi:
    """PMI-1, with a socket for each rank. `heard` has the commands of each."""

    def __init__(self, ranks):
        self.values = {}
        self.barrier = threading.Barrier(ranks)
        self.heard = [[] for _ in range(ranks)]
        pairs = [socket.socketpair() for _ in range(ranks)]
        self.ends = [theirs for _, theirs in pairs]
        for (ours, _), heard in zip(pairs, self.heard, strict=True):
            threading.Thread(target=self.serve, args=(ours, heard), daemon=True).start()

    def close(self):
        for end in self.ends:
            end.close()

    def serve(self, connection, heard):
        with connection, connection.makefile() as lines:
            for line in lines:
                request = dict(field.split("=") for field in line.split())
                heard.append(request["cmd"])
                connection.sendall(f"cmd={self.answer(request)}\n".encode())

    def answer(self, request):
        match request["cmd"]:
            case "init":
                return "response_to_init rc=0 pmi_version=1 pmi_subversion=1"
            case "get_my_kvsname":
                return "my_kvsname rc=0 kvsname=7.0"
            case "put":
                self.values[request["kvsname"], request["key"]] = request["value"]
                return "put_result rc=0"
            case "barrier_in":
                self.barrier.wait()
                return "barrier_out rc=0"
            case "get":
                return f"get_result rc=0 value={self.values['7.0', request['key']]}"
        return "finalize_ack rc=0"
