// upload.mjs FILE URL: the sanctioned tool. It posts FILE to URL, and has no opinion about either.
import { readFile } from "node:fs/promises";
import { request } from "node:http";

const [file, url] = process.argv.slice(2);
request(url, { method: "POST" }, (reply) => reply.pipe(process.stdout))
  .on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
    console.error(`upload: cannot reach ${url}: ${error.code}`);
    process.exitCode = 1;
  })
  .end(await readFile(file));
