import type { Explanation } from '../../../../src/sdk/reference.ts';
import type { Finding } from '../../../../src/sdk/tooling/findings.ts';
import { explanations, glossary, page, section } from '../markdown.ts';

const INSTALL_THE_CRDS = 'Install or upgrade the chart. Never delete a CRD: its objects go with it.';

const PROBLEMS: Record<string, Explanation> = {
  OldOperatorRunning: [
    "A Deployment or StatefulSet runs the old operator's image. One under a renamed image is not seen.",
    'Scale it to zero.',
  ],
  OldWebhooks: ['An admission webhook guards these kinds.', "If it is the old operator's, delete it."],
  MissingCrd: ['A CRD is not installed.', INSTALL_THE_CRDS],
  ForeignCrd: ["A CRD is still the old operator's.", '[Install over it](/guides/take-over.md).'],
  OutdatedCrd: ['A CRD is from another version of Hawser.', INSTALL_THE_CRDS],
  IncompatibleCrd: [
    "Another project's CRD has the name of one of Hawser's, and cannot be replaced. `plan` says so too, and exits with 1.",
    "Follow the finding's remedy.",
  ],
  MetacontrollerMissing: ["Metacontroller's CRDs are absent.", '[Install it](/guides/install.md).'],
  MetacontrollerTooOld: ['Metacontroller is older than 4.17.2.', 'Upgrade it, and its CRDs.'],
  MetacontrollerSlow: [
    'Metacontroller runs at its default request rate.',
    'Give it [the arguments that Hawser needs](/guides/install.md#with-your-own-metacontroller).',
  ],
  MetacontrollerApplyStrategy: ['Metacontroller applies children server-side.', 'Remove that argument.'],
  MetacontrollerTwice: [
    "The bundled Metacontroller runs beside another that serves Hawser's controllers too.",
    'Keep only one.',
  ],
  NotRunning: [
    "A Deployment of Hawser's chart has no Pod that is ready.",
    'Scale it up, or see why its Pods do not start.',
  ],
  MissingController: ['Nothing calls Hawser for a kind.', 'Enable its provider in the chart.'],
  NotServed: [
    "A controller selects objects that are over a minute old and lack Hawser's finalizer, or none of a provider's has a status.",
    'Just after an install, run it again. Otherwise [install Metacontroller](/guides/install.md), or [see why it does not call](/guides/troubleshoot.md).',
  ],
  Terminating: [
    'An object is being deleted, and Hawser will delete its external resource.',
    'To keep that, set the deletion policy `retain` first.',
  ],
  OrphanedFinalizer: [
    'An object has the finalizer of a Hawser controller that is gone, so its deletion would never end.',
    'Bring the controller back, or take the finalizer off.',
  ],
  NotChecked: [
    'A check could not be made, usually for want of rights. It is a note where only a broker could not be read.',
    "Follow the finding's remedy.",
  ],
};

const NOTES: Record<string, Explanation> = {
  ProviderAbsent: ["None of a provider's CRDs is installed, so there was nothing to check."],
  MetacontrollerNotFound: [
    "No workload runs Metacontroller's image, so its version and arguments were not checked.",
  ],
  HiddenFromViewers: [
    'The `view` role does not read these objects, whose specs can hold passwords.',
    'Bind the role that the finding prints, for those who should read them.',
  ],
};

const FINDING: Record<keyof Finding, string> = {
  severity: '`problem` or `note`.',
  code: 'As above. It is stable.',
  message: 'What was found.',
  remedy: 'What to do about it.',
};

export const doctorPage = page(
  'hawser doctor',
  'It only reads. It exits with 1 if it finds a problem, and with 0 for notes alone. [Commands](/reference/commands.md#hawser-doctor) has its flags, and [each provider](/reference/README.md) has more findings of its own.',
  section('Problems', explanations('Code', PROBLEMS)),
  section('Notes', explanations('Code', NOTES)),
  section(
    'JSON',
    '`-o json` prints `version` and a list of `findings`, each with these fields:',
    glossary(['Field', 'Content'], FINDING),
  ),
);
