// Keys and signatures of every kind that an issuer may use.

import { constants, generateKeyPairSync, randomUUID, sign } from "node:crypto";

const CURVES = { 256: "P-256", 384: "P-384", 512: "P-521" };

export const rsaPair = (modulusLength = 2048) => generateKeyPairSync("rsa", { modulusLength });
// RSA keys are slow to make, so they share one pair unless a test brings its own.
const RSA = rsaPair();

function pairFor(alg) {
  if (alg.startsWith("Ed")) return generateKeyPairSync("ed25519");
  return alg.startsWith("ES") ? generateKeyPairSync("ec", { namedCurve: CURVES[alg.slice(2)] }) : RSA;
}

export const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");

/** A public `jwk`, and `sign(claims, header)`, whose tokens last for an hour. */
export function signingKey(alg, { publicKey, privateKey } = pairFor(alg)) {
  const jwk = { ...publicKey.export({ format: "jwk" }), kid: randomUUID(), alg, use: "sig" };
  return {
    jwk,
    sign(claims, header) {
      const iat = Math.floor(Date.now() / 1000);
      const head = { alg, kid: jwk.kid, ...header };
      const signed = [head, { iat, exp: iat + 3600, ...claims }].map(encode).join(".");
      const pss = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST };
      const key = { key: privateKey, dsaEncoding: "ieee-p1363", ...(head.alg.startsWith("PS") && pss) };
      const hash = alg.startsWith("Ed") ? null : `sha${head.alg.slice(2)}`;
      return `${signed}.${sign(hash, Buffer.from(signed), key).toString("base64url")}`;
    },
  };
}
