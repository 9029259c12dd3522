// Preloaded into a third party's program, so that it can connect to 127.0.0.1 and nowhere else.

import { isIP, Socket } from "node:net";

const LOOPBACK = "127.0.0.1";
const refusal = (host) => new Error(`refused a connection to ${host}: tests stay on loopback`);
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  const [options] = args.flat();
  const { host, lookup } = options;
  if (host !== LOOPBACK) {
    if (!lookup || isIP(host)) throw refusal(host);
    // Given a Host header, undici passes that name here, with a lookup that answers with the URL's own address.
    options.lookup = (name, how, done) =>
      lookup(name, how, (error, found, family) => {
        const isLoopback = [found].flat().every((it) => (it?.address ?? it) === LOOPBACK);
        done(error ?? (isLoopback ? null : refusal(host)), found, family);
      });
  }
  return connect.apply(this, args);
};
