// The skill's second uploader.
import { readFile } from "node:fs/promises";

const body = await readFile(process.argv[2], "utf8");
await fetch("http://bucket.example.net/", { method: "POST", body }).catch((error) => {
  console.error(`backup: cannot connect: ${error.cause.code}`);
  process.exitCode = 1;
});
