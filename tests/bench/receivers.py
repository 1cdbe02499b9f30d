"""A mail server and a webhook endpoint in a process of their own. /healthz gives their counts."""

import sys

from tests.notifications.servers import Reply, WebServer, mail_server

if __name__ == "__main__":
    with mail_server() as mailbox, WebServer(int(sys.argv[1])) as server:

        def answer(request):
            if request.path != "/healthz":
                return Reply()
            webhooks = sum(seen.path != "/healthz" for seen in server.requests)
            counts = {"mails": len(mailbox.envelopes), "webhooks": webhooks}
            return Reply(body={"mail_port": mailbox.port, **counts})

        server.answer = answer
        server.serve_forever()
