import fc from 'fast-check';
import { manifest } from '../providers/rabbitmq/manifests.ts';

// What people do to manifests, by accident or not. A shuffle is a list of steps, each a list of words:
// `['apply' | 'delete', thing, namespace, suffix]`, `['prune' | 'end', namespace]`,
// `['publish' | 'drain', queue]` or `['wait', seconds]`. Hawser is called only during a wait.

export const VHOST = 'shop';

/** Each reaches the same broker: by a Secret, by one that spells the address differently, or by a RabbitmqCluster. */
export const NAMESPACES = ['home', 'other', 'far', 'tenant'];
const BY_CLUSTER = { rabbitmqClusterReference: { name: 'broker', namespace: 'messaging' } };

const queue = (name, type, table = {}) => ({
  kind: 'Queue',
  spec: { name, vhost: VHOST, type, durable: true, arguments: table },
});

const THINGS = {
  vhost: { kind: 'Vhost', spec: { name: VHOST } },
  classic: queue('classic', 'classic'),
  // One node is enough to cost it its majority.
  quorum: queue('quorum', 'quorum', { 'x-quorum-initial-group-size': 2 }),
  stream: queue('stream', 'stream'),
  partitioned: { kind: 'SuperStream', spec: { name: 'partitioned', vhost: VHOST, partitions: 1 } },
};

/** `unowned` never has an object. */
export const QUEUES = ['classic', 'quorum', 'stream', 'partitioned-0', 'unowned'];

export function objectFor(thing, namespace, suffix = '') {
  const { kind, spec } = THINGS[thing];
  return manifest(
    kind,
    thing + suffix,
    { ...spec, ...(namespace === 'tenant' && BY_CLUSTER) },
    { namespace },
  );
}

const thingOf = (name) => name.replace('-0', '');
const wait = (seconds) => ['wait', seconds];
const remove = (thing, namespace = 'home', suffix = '') => ['delete', thing, namespace, suffix];
const apply = (thing, namespace = 'home', suffix = '') => ['apply', thing, namespace, suffix];

/**
 * Each begins with `things` in the first namespace, and a message in each queue of `full`. A plain one
 * only publishes and deletes.
 */
export const KNOWN_SHUFFLES = QUEUES.flatMap((name) => {
  const thing = thingOf(name);
  const late = ['publish', name];
  const ways =
    name === 'unowned'
      ? {
          'its Vhost deleted': [late, remove('vhost')],
          'its Vhost moved': [late, remove('vhost'), wait(0), apply('vhost', 'far')],
        }
      : {
          deleted: [late, remove(thing)],
          pruned: [late, ['prune', 'home']],
          renamed: [late, remove(thing), wait(0), apply(thing, 'home', '-new')],
          moved: [late, apply(thing, 'far'), wait(0), ['prune', 'home']],
          'deleted with a twin': [
            apply(thing, 'other'),
            wait(0),
            late,
            remove(thing),
            remove(thing, 'other'),
          ],
          'deleted long after its Vhost': [remove('vhost'), wait(30), late, remove(thing)],
          'in a namespace that is deleted': [
            apply(thing, 'tenant'),
            wait(0),
            ['end', 'home'],
            wait(3),
            late,
            ['end', 'tenant'],
            wait(120),
          ],
        };
  return Object.entries(ways).map(([way, steps]) => ({
    name: `${name}, ${way}`,
    things: name === 'unowned' ? ['vhost'] : ['vhost', thing],
    full: [],
    isPlain: steps.length === 2,
    steps,
  }));
});

export function drawShuffles(count, seed) {
  const oneOf = (values) => fc.constantFrom(...values);
  const shuffle = fc.subarray(QUEUES, { minLength: 1, maxLength: 3 }).chain((queues) => {
    const things = ['vhost', ...queues.map(thingOf).filter((thing) => thing in THINGS)];
    const place = fc.tuple(oneOf(NAMESPACES), oneOf(['', '-new']));
    const replacement = fc
      .tuple(oneOf(things), place, oneOf([0, 3, 30]), fc.boolean())
      .map(([thing, to, pause, isNewFirst]) => {
        const steps = [remove(thing), wait(pause), apply(thing, ...to)];
        return isNewFirst ? steps.reverse() : steps;
      });
    const step = fc.oneof(
      fc.tuple(oneOf(things), place).map(([thing, to]) => apply(thing, ...to)),
      fc.tuple(oneOf(things), place).map(([thing, from]) => remove(thing, ...from)),
      oneOf(things).map((thing) => remove(thing)),
      fc.tuple(oneOf(['prune', 'prune', 'end']), oneOf(NAMESPACES)),
      fc.tuple(oneOf(['publish', 'publish', 'drain']), oneOf(queues)),
      oneOf([0, 3, 12, 30]).map(wait),
    );
    const moves = fc.array(fc.oneof({ arbitrary: step.map((one) => [one]), weight: 5 }, replacement), {
      minLength: 3,
      maxLength: 10,
    });
    return fc.record({ things: fc.constant(things), full: fc.subarray(queues), moves });
  });
  return fc.sample(shuffle, { seed, numRuns: count, unbiased: true }).map(({ moves, ...start }) => {
    const steps = [...moves.flat(), ...NAMESPACES.map((namespace) => ['prune', namespace])];
    const told = steps.map((step) => step.join(' ').trim()).join(', ');
    return { ...start, steps, name: `with messages in [${start.full.join()}]: ${told}` };
  });
}
