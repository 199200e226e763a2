import Type from 'typebox';
import type { Static } from 'typebox';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { freeForm } from '../../../../sdk/schema.ts';
import type { Report } from '../../../../sdk/status.ts';

// The shapes of the operator's CRD, in which every field is optional.

const [text, flag, integer] = [Type.String(), Type.Boolean(), Type.Integer()];
const labels = Type.Record(text, text);
const section = <Fields extends Type.TProperties>(fields: Fields) => Type.Partial(Type.Object(fields));

export const V1Data = section({
  chart_name: text,
  namespace: text,
  release: text,
  source: section({ location: text, subpath: text, type: text }),
  values: freeForm(),
  test: section({ enabled: flag }),
  upgrade: section({
    pre: section({ cleanup: flag, update_crd: flag, delete: Type.Array(section({ type: text, labels })) }),
  }),
  wait: section({
    timeout: integer,
    labels,
    native: section({ enabled: flag }),
    resources: Type.Array(
      section({ type: text, labels, namespace: text, min_ready: text, delay: integer, condition: text }),
    ),
  }),
});

export const V1Status = section({
  helmStatus: text,
  waitCompleted: flag,
  tested: flag,
  lastAttemptedChartSource: text,
  /** Hawser's digest of the files and the values. The operator never sets it. */
  lastAttemptedValuesChecksum: text,
});

export type V1Data = Static<typeof V1Data>;
export type V1Status = Static<typeof V1Status>;
export type V1Chart = KubeObject<unknown, V1Status & Report> & { data?: unknown };
