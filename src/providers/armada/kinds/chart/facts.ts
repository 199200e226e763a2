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
  /** The last revision in which one did. Its events outlast a request to go on, so they are not read again. */
  failedIn: Optional(Type.Integer()),
  /** Under `remediation.rollback`: the revision to return to, until a later one has been ready. */
  fallback: Optional(Type.Integer()),
  /** The last rollback. Helm gives its revisions the labels of `to`, so only this tells them from a person's. */
  rollback: Optional(
    Type.Object({
      /** Stands for the spec that failed. It is empty once another has been asked for. */
      key: Type.String(),
      /** The revision that failed, and why. */
      from: Type.Integer(),
      why: Type.String(),
      to: Type.Integer(),
      /** The revision of its latest try. */
      upTo: Type.Integer(),
    }),
  ),
});

export type ChartFacts = Static<typeof ChartFacts>;
