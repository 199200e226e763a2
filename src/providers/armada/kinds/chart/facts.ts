import Type from 'typebox';
import type { Static } from 'typebox';
import { oneOf } from '../../../../sdk/schema.ts';

const { Optional } = Type;

/** What a chart remembers. */
export const ChartFacts = Type.Object({
  /** Where it last ran Helm, and what `spec.release` said then. */
  release: Optional(Type.Object({ name: Type.String(), namespace: Type.String(), asked: Type.String() })),
  /** What a run may take over, until that has been announced. */
  adopting: Optional(oneOf(['release', 'objects'])),
  /** The titles of the Jobs that were seen to fail, and a digest of the revision and the spec. */
  failed: Optional(Type.Object({ key: Type.String(), objects: Type.Array(Type.String()) })),
});

export type ChartFacts = Static<typeof ChartFacts>;
