import Type from 'typebox';
import type { Static } from 'typebox';
import { isObject, sameJson, textIn, type JsonObject } from '../../../../data/json.ts';
import type { Action, Decision, Snapshot } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { create, get } from '../../../../sdk/kube/client.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import { nameOf, SECRETS, secretValue, type KubeObject, type Secret } from '../../../../sdk/kube/objects.ts';
import {
  disown,
  hasController,
  isOwnedBy,
  own,
  ownerReference,
} from '../../../../sdk/kube/owner-references.ts';
import { invalidSecret, requireKey, secretData, secretNotFound } from '../../../../sdk/kube/secrets.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { integer, objectOf, optionalObject, optionalText, text } from '../../../../sdk/schema.ts';
import { ready, stall, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { path, unreadable } from '../../api.ts';
import { inGroup, KAFKA_USERS } from '../../resources.ts';
import { objectReference } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { KAFKA } from '../applications/kafka.ts';
import { getReferred } from '../consent.ts';
import { onceCreated, type ParentCluster } from '../resources/parent-cluster.ts';
import { accountOn, type UserStatus } from '../users/record.ts';
import { KAFKA_USER_API } from '../users/user-api.ts';
import type { Collection, Context, Remote, Spec } from './collection.ts';
import { mayBeUnlisted } from './remote.ts';
import { makeRequest, readRequest } from './signing-request.ts';

const WARNING_TIME = 30 * 24 * 3_600_000;
const ELSEWHERE = 'In another namespace, it needs `hawser.dev/allowed-namespaces`.';

const CertificateSpec = objectOf(
  'A client certificate for a user of a Kafka cluster at Instaclustr. Deleting the object revokes it.',
  {
    clusterRef: objectOf(`The Kafka. ${ELSEWHERE}`, objectReference),
    userRef: objectOf(`The KafkaUser, which that Kafka must list. ${ELSEWHERE}`, objectReference),
    validPeriod: integer('Months, from 3 to 120.'),
    secretRef: optionalObject(
      `A Secret with your own signing request, whose CN is the user's name. It wins over the template. ${ELSEWHERE}`,
      {
        ...objectReference,
        key: text('The key that holds the request, as PEM.'),
      },
    ),
    certificateRequestTemplate: optionalObject(
      'Has Hawser make a key and a request, once, into the Secret `<name>-csr`.',
      {
        country: text("The subject's C."),
        organization: text("The subject's O."),
        organizationalUnit: text("The subject's OU."),
      },
    ),
  },
);
const specOf = ({ spec }: KubeObject): Static<typeof CertificateSpec> => spec as never;
const secretsOf = ({ metadata: { name } }: KubeObject) => ({
  request: `${name}-csr`,
  signed: `${name}-signed-cert`,
});

export const CERTIFICATES: Collection = {
  resource: inGroup('kafkamanagement', 'UserCertificate', 'usercertificates'),
  controllerSuffix: 'certificates',
  noun: 'certificate',
  spec: CertificateSpec,
  idField: 'certId',
  status: {
    expiryDate: optionalText('When it expires.'),
    signedCertSecretRef: optionalObject(
      'The Secret that holds it, under `signedCertificate`.',
      Type.Partial(Type.Object(objectReference)).properties,
    ),
  },
  columns: { Expires: 'expiryDate' },
  parent: 'clusterId',
  apps: [KAFKA],
  access: [
    { resource: KAFKA_USERS, verbs: ['get'], related: true },
    { resource: SECRETS, verbs: ['create', 'patch'] },
  ],
  related(object) {
    const { userRef, secretRef } = specOf(object);
    return [
      { resource: KAFKA_USERS, namespace: userRef.namespace, names: [userRef.name] },
      { resource: SECRETS, namespace: object.metadata.namespace, names: Object.values(secretsOf(object)) },
      ...(secretRef ? [{ resource: SECRETS, namespace: secretRef.namespace, names: [secretRef.name] }] : []),
    ];
  },
  path: 'applications/kafka/user-certificates/v2',
  *list(parent, { sought = [], maxAge }) {
    const named = new Set(sought.map(({ kafkaUsername }) => textIn(kafkaUsername)));
    const usernames = named.size > 0 && !named.has('') ? named : yield* KAFKA_USER_API.list(parent, maxAge);
    const all: Remote[] = [];
    for (const username of usernames) all.push(...(yield* activeOf(parent, username, maxAge)));
    return all;
  },
  fields: [
    { spec: 'kafkaUsername', compare: 'never' },
    { spec: 'csr', compare: 'never' },
    { spec: 'validPeriod' },
  ],
  // A request may not come back byte for byte, and user and template do not tell two objects apart.
  keyOf: ({ kafkaUsername, csr }) => ({
    kafkaUsername,
    publicKey: readRequest(textIn(csr))?.publicKey ?? 'unknown',
  }),
  asksForSame: (a, b) => a.secretRef !== undefined && sameJson(a.secretRef, b.secretRef),
  isFinal: 'it was revoked or has expired',
  unusable: ({ secretRef, certificateRequestTemplate }) =>
    secretRef || certificateRequestTemplate
      ? undefined
      : 'spec.secretRef or spec.certificateRequestTemplate is required',
  fault: ({ validPeriod }) =>
    Number(validPeriod) < 3 || Number(validPeriod) > 120
      ? 'spec.validPeriod must be from 3 to 120'
      : undefined,
  prepare,
  report,
  *hasEnded(context, remote) {
    const { parent, now } = context;
    // Only the list says that one is revoked, and a new one takes a while to be listed.
    if (mayBeUnlisted(context) || hasExpired(remote, now)) return false;
    return !(yield* activeOf(parent, textIn(remote.kafkaUsername))).some(({ id }) => id === remote.id);
  },
  identify: ({ id, kafkaUsername }) => ({
    externalName: `${textIn(kafkaUsername)} ${id}`,
    unfit: 'its private key cannot be read',
  }),
  *retain(snapshot) {
    return { verdict: ready(), actions: yield* keepSecrets(snapshot) };
  },
  events(before, after, usual) {
    const { reason = '', message = '' } = findCondition(after, 'Ready') ?? {};
    const isNews = reason === 'CertificateExpiring' && findCondition(before, 'Ready')?.reason !== reason;
    return isNews ? [...usual, { type: 'Warning', reason, message }] : usual;
  },
};

/** One that is issued needs neither its user's object nor its request any more. */
function* prepare(context: Context, options: Options): Reads<{ spec: Spec } | Decision<JsonObject>> {
  const { object, parent, key: isIssued } = context;
  const { userRef, secretRef, certificateRequestTemplate: template, validPeriod } = specOf(object);
  const user = yield* getReferred<KubeObject<unknown, UserStatus>>(options, object, KAFKA_USERS, userRef);
  const hasAccount = user && /^(created|updated)$/.test(user.status?.clustersEvents?.[parent.id] ?? '');
  const kafkaUsername = hasAccount ? accountOn(user, parent.id)?.username : undefined;
  const place = secretRef ?? {
    namespace: object.metadata.namespace,
    name: secretsOf(object).request,
    key: 'csr',
  };
  const secret = yield* getReferred<Secret>(options, object, SECRETS, place);
  if (!secret && (secretRef ? !isIssued : isIssued || context.memory.facts.asked))
    throw secretNotFound(place.namespace, place.name);
  // The garbage collector is about to take it, and with it the key.
  if (secret && !secretRef && !isIssued && hasController(secret) && !isOwnedBy(secret, object))
    throw stall('NameTaken', `${nameOf(secret)} belongs to another object; delete it, or rename this one`);

  const { country: C = '', organization: O = '', organizationalUnit: OU = '' } = template ?? {};
  const subject = { C, O, OU, CN: kafkaUsername ?? '' };
  if (!isIssued && (!kafkaUsername || !secret)) {
    const label = nameOf({ kind: KAFKA_USERS.kind, metadata: userRef });
    const generate = writeSecret(context, place.name, () => makeRequest(subject));
    const issue = { ...onceCreated(label, `create a certificate for ${label}`).action, fixes: [] };
    return {
      verdict: kafkaUsername
        ? waiting('Creating', 'A key is being made')
        : waiting(
            'WaitingForUser',
            `${label} does not exist on the cluster yet; list it in the Kafka's userRefs`,
          ),
      missing: `certificate for ${label}`,
      actions:
        context.dryRun && user ? [...(secret ? [] : [generate]), issue] : kafkaUsername ? [generate] : [],
    };
  }

  const request = secret && readRequest(requireKey(secret, place.key));
  if (secret && !request)
    throw invalidSecret(`The key ${place.key} of ${nameOf(secret)} holds no signing request in PEM`);
  const found = request?.subject;
  if (
    secret &&
    found &&
    !sameJson(found, { ...(secretRef ? found : subject), CN: kafkaUsername ?? found.CN })
  ) {
    if (secretRef)
      throw invalidSecret(
        `The request in ${nameOf(secret)} must have the user's name, "${kafkaUsername}", as its CN`,
      );
    throw stall(
      'Conflict',
      `The request in ${nameOf(secret)} was made for another template or user, and its key is never replaced: undo the edit, and make a new object`,
    );
  }
  return { spec: { kafkaUsername, csr: request?.csr, validPeriod } };
}

function* report(context: Context, remote: Remote): Reads<Partial<Decision<JsonObject>>> {
  const { object, spec, now } = context;
  const { namespace } = object.metadata;
  const name = secretsOf(object).signed;
  const signedCertificate = textIn(remote.signedCertificate);
  const secret = yield* get<Secret>(SECRETS, namespace, name);
  const stored = secret && secretValue(secret, 'signedCertificate');
  if (secret && !isOwnedBy(secret, object) && (hasController(secret) || stored === undefined))
    return {
      verdict: stalled(
        'NameTaken',
        `${nameOf(secret)} belongs to another object, so the certificate is not stored; delete that Secret`,
      ),
    };

  const actions = yield* keepSecrets(context);
  if (signedCertificate && !secret) actions.push(writeSecret(context, name, () => ({ signedCertificate })));
  if (signedCertificate && secret && stored !== signedCertificate)
    actions.unshift(
      patchAction(`put the certificate into ${nameOf(secret)}`, SECRETS, secret, {
        data: secretData({ signedCertificate }),
      }),
    );

  const [wanted, issued] = [spec, remote].map(({ csr }) => readRequest(textIn(csr))?.publicKey);
  const expiry = textIn(remote.expiryDate);
  const anew = 'It is not renewed: make a new object, move the clients over, and delete this one';
  let verdict: Verdict | undefined;
  if (hasExpired(remote, now))
    verdict = stalled('CertificateExpired', `The certificate expired at ${expiry}. ${anew}`);
  else if (wanted && issued && wanted !== issued)
    verdict = stalled('Conflict', `The certificate was issued for another request. ${anew}`);
  else if (!signedCertificate && !stored) verdict = waiting('Creating', 'The certificate is not signed yet');
  else if (hasExpired(remote, now + WARNING_TIME))
    verdict = ready('CertificateExpiring', `The certificate expires at ${expiry}. ${anew}`);
  return { verdict, actions, status: { signedCertSecretRef: { name, namespace } } };
}

const hasExpired = ({ expiryDate }: Remote, time: number): boolean => Date.parse(textIn(expiryDate)) <= time;

function* activeOf(parent: ParentCluster, username: string, maxAge?: number): Reads<Remote[]> {
  const purpose = `list the certificates of user "${username}"`;
  const body = yield* parent.api.find(
    purpose,
    path`/data-sources/kafka_users/${`${parent.id}_${username}`}/certificates/v2/`,
    maxAge,
  );
  if (body === undefined && !(yield* KAFKA_USER_API.list(parent)).includes(username)) return [];
  if (!Array.isArray(body) || !body.every((one) => isObject(one) && textIn(one.id)))
    throw unreadable(purpose);
  return body as Remote[];
}

type Holder = Pick<Snapshot<unknown>, 'object' | 'objectOptions'>;

/** They are no children, since Metacontroller would copy the private key into an annotation. */
function writeSecret(
  { object, objectOptions }: Holder,
  name: string,
  values: () => Record<string, string>,
): Action<never> {
  const { namespace } = object.metadata;
  const ownerReferences = objectOptions.deletionPolicy === 'retain' ? undefined : [ownerReference(object)];
  return {
    summary: `create Secret ${namespace}/${name}`,
    *run() {
      yield* create(SECRETS, {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name, namespace, ownerReferences },
        data: secretData(values()),
      });
    },
  };
}

/** A retained certificate's Secrets must outlive the object, and foreground deletion does not wait for a hook. */
function* keepSecrets({ object, objectOptions }: Holder): Reads<Action<never>[]> {
  const { request, signed } = secretsOf(object);
  const actions: Action<never>[] = [];
  for (const name of [request, signed]) {
    const secret = yield* get(SECRETS, object.metadata.namespace, name);
    const isUsers = name === request && specOf(object).secretRef !== undefined;
    if (secret && objectOptions.deletionPolicy === 'retain') actions.push(...disown(SECRETS, secret, object));
    else if (secret && !isUsers) actions.push(...own(SECRETS, secret, object));
  }
  return actions;
}
