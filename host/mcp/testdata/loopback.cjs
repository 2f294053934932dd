// server-everything has no setting for its address and listens on all of them.
// Loaded before it, this binds it to a free loopback port and prints the URL.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    const { address, port } = this.address();
    console.log(`http://${address}:${port}/mcp`);
  });
};
