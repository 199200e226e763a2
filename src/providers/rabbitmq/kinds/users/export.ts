import { textIn, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import type { Found } from '../../../../sdk/tooling/inventory.ts';
import { nameFault } from '../../api.ts';
import { table, type Definitions, type Export } from '../../broker/definitions.ts';
import { label } from '../../label.ts';
import { tagSet, userTagSet } from '../../tags.ts';
import { algorithmOf, ALGORITHMS, isStoredAs } from './password.ts';

/** As the cluster operator names the user that it generates. */
export const isClustersOwn = (username: string): boolean => /^default_user_[\w-]{19}$/.test(username);

export const AMAZON_MONITOR = 'monitoring-AWS-OWNED-DO-NOT-DELETE';

export function* listUsers(source: Export): Reads<Found[]> {
  return source.users.map((entry) => {
    const username = textIn(entry.name);
    const name = objectName(username);
    const limits = table(entry.limits);
    const { data, unfit, onlyReported } = passwordOf(entry);
    const fault = nameFault(username);
    // The broker still reads the flag that came before tags.
    const isFlagged =
      entry.tags === undefined && (entry.administrator === true || entry.administrator === 'true');
    return {
      name,
      what: label('user', username),
      spec: {
        tags: isFlagged ? ['administrator'] : unlessEmpty(userTagSet([entry.tags].flat().map(textIn))),
        importCredentialsSecret: { name: `${name}-login` },
        limits: unlessEmpty({ connections: limits['max-connections'], channels: limits['max-channels'] }),
      },
      secrets: { [`${name}-login`]: { username, ...data } },
      isBuiltIn: isStockGuest(entry, source),
      unmanaged: whoseItIs(entry, source.manager),
      unfit: unfit ?? (fault && `its name ${fault}`),
      onlyReported,
    };
  });
}

/** Why a user is not a manifest's to manage. */
function whoseItIs(entry: JsonObject, manager: string | undefined): string | undefined {
  const name = textIn(entry.name);
  if (name === manager) return 'it is the login of this import, which a mistake in a manifest could lock out';
  if (name === 'guest' || isClustersOwn(name)) return "it is the broker's default user";
  if (name === AMAZON_MONITOR) return 'Amazon MQ manages it';
  if (tagSet(entry.tags).includes('protected'))
    return 'the broker lets nobody change a user tagged protected';
  return undefined;
}

/** Nobody has configured it: a blank broker has the same. */
function isStockGuest(entry: JsonObject, source: Definitions): boolean {
  if (entry.name !== 'guest') return false;
  const grants = [...source.permissions, ...source.topic_permissions].filter(({ user }) => user === 'guest');
  const stored = {
    password_hash: textIn(entry.password_hash),
    hashing_algorithm: textIn(entry.hashing_algorithm),
  };
  return (
    isStoredAs({ clear: 'guest' }, stored) &&
    tagSet(entry.tags).join() === 'administrator' &&
    !unlessEmpty(table(entry.limits)) &&
    grants.every(
      ({ exchange, configure, write, read }) =>
        !exchange && [configure, write, read].every((one) => one === '.*'),
    )
  );
}

interface Password extends Pick<Found, 'unfit' | 'onlyReported'> {
  data?: Record<string, string>;
}

function passwordOf({ password, password_hash: hash, hashing_algorithm: stated }: JsonObject): Password {
  const none = { passwordHash: '' };
  if (password === undefined && hash === undefined) {
    // That is also how an export looks from which the hashes were removed.
    return { data: none, onlyReported: 'the export gives it no password, and the broker may have one' };
  }
  if (password !== undefined && hash !== undefined) {
    return { unfit: 'it has both password and password_hash, so the broker would refuse it' };
  }
  const given = password ?? hash;
  if (typeof given !== 'string') return { unfit: 'its password is not text' };
  if (given === '') {
    const isKnown = typeof stated === 'string' && ALGORITHMS.includes(stated);
    return { data: isKnown ? { ...none, hashingAlgorithm: stated } : none };
  }
  if (password !== undefined) return { data: { password: given } };

  // With none stated, the broker goes by its configuration or by the export's age. If the login works,
  // that is the algorithm that makes hashes of this length.
  const algorithm = algorithmOf(given);
  if (typeof stated === 'string' && !ALGORITHMS.includes(stated)) {
    return { unfit: `a User cannot have a hash made by ${JSON.stringify(stated)}` };
  }
  if (!algorithm || algorithm !== (stated ?? algorithm)) {
    return {
      unfit: 'no password can match its password_hash, which is not as long as its algorithm makes them',
    };
  }
  return { data: { passwordHash: given, hashingAlgorithm: algorithm } };
}
