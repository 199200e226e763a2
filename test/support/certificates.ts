import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { output, temporaryFolder } from './process.ts';

/**
 * A certificate authority for one test run; use it behind `lacks('openssl')`. It and each certificate
 * it issues is `{ cert, key, certFile, keyFile }`, the first two as PEM text.
 */
export async function createAuthority(name = 'Test CA') {
  const authority = await create(name, [
    'basicConstraints=critical,CA:TRUE',
    'keyUsage=critical,keyCertSign',
  ]);
  const issue = (commonName, extensions) =>
    create(
      commonName,
      ['basicConstraints=CA:FALSE', ...extensions],
      ['-CA', authority.certFile, '-CAkey', authority.keyFile],
    );
  return {
    ...authority,
    /** `names` are host names, wildcards or addresses. */
    server(names = ['localhost', '127.0.0.1']) {
      const alternatives = names.map((host) => `${isIP(host) ? 'IP' : 'DNS'}:${host}`);
      return issue('server', ['extendedKeyUsage=serverAuth', `subjectAltName=${alternatives.join(',')}`]);
    },
    client: (commonName = 'client') => issue(commonName, ['extendedKeyUsage=clientAuth']),
  };
}

async function create(commonName, extensions, signer = []) {
  const folder = temporaryFolder('certificate');
  const [certFile, keyFile, config] = ['tls.crt', 'tls.key', 'openssl.cnf'].map((file) => join(folder, file));
  // The machine's own configuration would add extensions.
  writeFileSync(config, '[req]\ndistinguished_name=name\n[name]\n');
  await output('openssl', [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
    ...Object.entries({
      '-config': config,
      '-subj': `/CN=${commonName}`,
      '-set_serial': `0x${randomBytes(8).toString('hex')}`,
      '-keyout': keyFile,
      '-out': certFile,
    }).flat(),
    ...extensions.flatMap((extension) => ['-addext', extension]),
    ...signer,
  ]);
  return { cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8'), certFile, keyFile };
}
