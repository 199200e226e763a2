import { matchesGlob } from '../data/globs.ts';
import { byText } from '../data/lists.ts';
import type { Io } from '../engine/io.ts';
import { runScript } from '../engine/run-script.ts';
import { leftOut, manifestsOf } from '../resource/import.ts';
import { nameOf, type KubeObject } from '../sdk/kube/objects.ts';
import { kindsOf, SettingError, type Provider, type Settings } from '../sdk/provider.ts';
import type { Reads } from '../sdk/requests.ts';
import type { Audit, Audited, AuditFinding, ResourceName } from '../sdk/tooling/audit.ts';
import { objectName, type Imported } from '../sdk/tooling/importer.ts';
import { Problem } from '../sdk/verdict.ts';
import type { Input } from './files/inputs.ts';
import { asImported, withExportTimeout } from './import.ts';
import { overlay, readOnly } from './plan/overlay.ts';
import { findSubjects } from './plan/subjects.ts';

interface AuditRequest {
  providers: readonly Provider[];
  settings: Settings;
  io: Io;
  /** Undefined for the cluster's own objects. */
  inputs?: readonly Input[];
  hasCluster: boolean;
  /** `KIND:GLOB`. */
  ignore?: readonly string[];
}

interface Origin {
  provider: string;
  system: string;
}

/** As `-o json` prints it. */
export interface AuditReport {
  version: 1;
  summary: { declared: number; undeclared: number; ignored: number };
  undeclared: (Origin & ResourceName)[];
  findings: (Origin & AuditFinding)[];
  notes: string[];
  errors: string[];
}

interface AuditResult {
  report: AuditReport;
  /** What `import` would print for the undeclared resources. */
  adoption(this: void, includeSecrets: boolean): Imported;
}

/** Compares all that is in the systems that the objects refer to with those objects. It can only read. */
export async function makeAudit(request: AuditRequest): Promise<AuditResult> {
  const { providers, settings, inputs, hasCluster } = request;
  const isIgnored = ignoring(request.ignore ?? []);
  const live = readOnly(withExportTimeout(request.io), hasCluster);
  const io = inputs ? overlay(live, inputs) : live;
  const objects: KubeObject[][] = [];

  function* auditOf(provider: Provider): Reads<Audit[]> {
    const own = (yield* findSubjects(kindsOf([provider], settings), inputs)).map(({ object }) => object);
    objects.push(own);
    return provider.audit
      ? yield* provider.audit(own, { settings, isFromFiles: inputs !== undefined, hasCluster })
      : [];
  }
  const audits: (Audit & Origin)[] = [];
  for (const provider of providers) {
    const found = await runScript(auditOf(provider), io, provider.name, redactWords).catch(
      (error: unknown): Audit[] => {
        if (!(error instanceof Problem)) throw error;
        return [{ system: `the provider ${provider.name}`, resources: [], errors: [error.message] }];
      },
    );
    audits.push(...found.map((one) => ({ ...one, provider: provider.name })));
  }

  const undeclaredIn = ({ resources }: Audit): Audited[] =>
    resources.filter((one) => !one.isDeclared && !one.isIgnored && !isIgnored(one.shown));
  const undeclared = audits.flatMap(({ provider, system, ...audit }) =>
    undeclaredIn({ ...audit, system })
      .map(({ shown }) => ({ provider, ...shown, system }))
      .sort(
        byText(({ kind, name, vhost, cluster, namespace }) =>
          [kind, vhost, cluster, namespace, name].join('\0'),
        ),
      ),
  );
  const all = audits.flatMap(({ resources }) => resources);
  const declared = all.filter(({ isDeclared }) => isDeclared).length;
  const report: AuditReport = {
    version: 1,
    summary: { declared, undeclared: undeclared.length, ignored: all.length - declared - undeclared.length },
    undeclared,
    findings: audits.flatMap(({ provider, system, findings = [] }) =>
      findings.map((one) => ({ provider, ...one, system })),
    ),
    notes: audits.flatMap(({ system, notes = [] }) => notes.map((note) => `On ${system}: ${note}`)),
    errors: audits.flatMap(({ system, errors = [] }) =>
      errors.map((error) => `Could not audit ${system}: ${error}`),
    ),
  };
  if (audits.length === 0) report.notes.push('No object refers to a system, so nothing was audited');

  function adoption(includeSecrets: boolean): Imported {
    const kinds = kindsOf(providers, settings);
    const taken = new Set(objects.flat().map(nameOf));
    const parts = audits.map((audit) => {
      const { namespace, system } = audit;
      // Applied under the name of an object that exists, a manifest would be an edit of that.
      const renamed = undeclaredIn(audit).flatMap(({ kind, ...one }) => {
        if (!kind) return [];
        const place = (name: string): string =>
          nameOf({ kind: kind.resource.kind, metadata: { name, namespace } });
        const name = taken.has(place(one.name)) ? objectName(one.name, system, one.what) : one.name;
        taken.add(place(name));
        return { ...one, kind, name };
      });
      const { manifests, notes } = manifestsOf(renamed, includeSecrets);
      const kindless = undeclaredIn(audit).flatMap(({ kind, what }) =>
        kind ? [] : leftOut(what, 'there is no kind for it'),
      );
      return {
        manifests: manifests.map((one) => asImported(one, kinds, namespace)),
        notes: [...notes, ...kindless],
      };
    });
    return {
      manifests: parts.flatMap(({ manifests }) => manifests),
      notes: parts.flatMap(({ notes }) => notes),
    };
  }
  return { report, adoption };
}

function redactWords(audits: Audit[], redact: (text: string) => string): Audit[] {
  return audits.map((audit) => ({ ...audit, errors: audit.errors?.map(redact) }));
}

function ignoring(rules: readonly string[]): (name: ResourceName) => boolean {
  const parsed = rules.map((rule) => {
    const [, kind, glob] = /^([^:]+):(.+)$/s.exec(rule) ?? [];
    if (!kind || !glob)
      throw new SettingError(`--ignore must be KIND:GLOB, such as Queue:tmp-*, not "${rule}"`);
    return { kind: kind.toLowerCase(), glob };
  });
  return ({ kind, name }) =>
    parsed.some((rule) => matchesGlob(rule.kind, kind.toLowerCase()) && matchesGlob(rule.glob, name));
}
