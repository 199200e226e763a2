import fc from 'fast-check';

/** Seeded, so that a run can be repeated. `FUZZ=20 SEED=7` looks twenty times as long, and elsewhere. */
export const fuzzing = (runs) => ({
  seed: Number(process.env.SEED ?? 1),
  numRuns: runs * Number(process.env.FUZZ ?? 1),
});

/** Mostly the values that code is likeliest to trip over. Undefined removes a member. */
export const JUNK = fc.oneof(
  fc.constantFrom(undefined, null, true, 0, -1, 0.5, 1e300, 2n ** 63n, [], [null], [[]], {}),
  fc.constantFrom('', '..', '__proto__', 'constructor', '%', '\ud800', '\0\n', 'x'.repeat(300)),
  fc.jsonValue({ maxDepth: 2 }),
);

/** Texts joined from pieces that mean something to a parser. */
export const textOf = (...pieces) =>
  fc
    .array(
      fc.oneof(
        { arbitrary: fc.constantFrom(...pieces), weight: 9 },
        fc.string({ unit: 'binary', maxLength: 2 }),
      ),
      {
        maxLength: 12,
      },
    )
    .map((parts) => parts.join(''));

/** A copy with `junk` in one place, which any number chooses. */
export function damage(value, place, junk) {
  const copy = { root: structuredClone(value) };
  const placesIn = (holder) =>
    Object.entries(holder).flatMap(([key, member]) => [
      { holder, key },
      ...(member && typeof member === 'object' ? placesIn(member) : []),
    ]);
  const places = placesIn(copy);
  // Scrambled, since the numbers that are drawn favour the ends of their range.
  const { holder, key } = places[(Math.imul(place + 1, 0x9e3779b1) >>> 8) % places.length];
  holder[key] = junk;
  return copy.root ?? null;
}
