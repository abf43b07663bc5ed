// server.mjs NAME [FOLDER]: a server on a free loopback port, which it writes to NAME.port. It adds
// a line to NAME.log for each request, keeps the last body in NAME.body, and serves FOLDER if given.
import { appendFileSync, createReadStream, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const [name, folder] = process.argv.slice(2);

const server = createServer(async (request, reply) => {
  const path = new URL(request.url ?? "/", "http://server").pathname;
  const body = await buffer(request);
  appendFileSync(`${name}.log`, `${request.method} ${path}\n`);
  writeFileSync(`${name}.body`, body);
  if (folder) {
    createReadStream(folder + path)
      .on("error", () => reply.writeHead(404).end())
      .pipe(reply);
  } else {
    reply.end(`${name}: received ${body.length} bytes\n`);
  }
});

writeFileSync(`${name}.log`, "");
server.listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  writeFileSync(`${name}.port`, String(port));
});
