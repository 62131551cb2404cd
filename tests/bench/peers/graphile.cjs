// One bare POST a job, with the batching that Graphile Worker's performance page advises.
const http = require("node:http");
const { Logger, run } = require("graphile-worker");

const [connectionString, sinkUrl] = process.argv.slice(2);
const { hostname, port } = new URL(sinkUrl);
const agent = new http.Agent({ keepAlive: true });

function post(payload) {
  return new Promise((resolve, reject) => {
    http
      .request({ hostname, port, method: "POST", agent }, (reply) => reply.resume().on("end", resolve))
      .on("error", reject)
      .end(JSON.stringify(payload));
  });
}

console.log("started");
run({
  taskList: { post },
  logger: new Logger(() => () => {}),
  preset: {
    worker: {
      connectionString,
      concurrentJobs: 64,
      maxPoolSize: 25,
      localQueue: { size: 500 },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
    },
  },
});
