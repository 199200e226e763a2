import Type, { type Static } from 'typebox';
import type { Json } from '../../data/json.ts';
import type { Snapshot } from '../../sdk/kind.ts';

const names = Type.Array(Type.String());

/** What the kinds remember. It is stored on users' objects, so every release must read it. Times are in milliseconds. */
export const Facts = Type.Partial(
  Type.Object({
    /** The names that a User has sent to the broker and not yet deleted, the current one last. */
    usernames: names,
    /** An import Secret that is not used, since an older copy of it is. */
    passedOver: Type.String(),
    /** The username that a permission's `userReference` last led to. */
    grantedTo: Type.String(),
    /** The first write may have reached the broker. */
    sent: Type.Boolean(),
    /** Those that the manifest has set, and that are removed if it drops them. */
    limits: names,
    /** A digest of the settings that a one-shot shovel ran with. */
    ran: Type.String(),
    /** The queue of this broker that has the name of a shovel's destination, once it was seen. */
    namesake: Type.String(),
    /** A link's empty and zero settings that an earlier release left on the broker. */
    keptBlank: names,
    /** Since when nothing has been seen that holds the deletion. */
    emptySince: Type.Number(),
    /** The same for a write that restarts links, with a digest of what it changes. */
    restart: Type.Object({ write: Type.String(), emptySince: Type.Number() }),
    /** The queues and links whose messages take the route that this object is a part of. */
    awaited: names,
    /** The shovels of other brokers that were being deleted while this object's deletion was held. */
    visitors: names,
    /** `migrationOf` checks it, since a migration can be taken up without its record. */
    migration: Type.Unsafe<Json>({}),
    /** The Queue's last spec had `updateStrategy: Migrate`. */
    mayMigrate: Type.Boolean(),
    migrationRefused: Type.Object({ target: Type.String(), message: Type.String(), at: Type.Number() }),
  }),
);
export type Facts = Static<typeof Facts>;

export type BrokerSnapshot<Spec, Status = object> = Snapshot<Spec, Status, Facts>;
