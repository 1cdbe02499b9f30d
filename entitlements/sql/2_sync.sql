-- Syncs an account with the clock: expires holds and refills grants. Every call does this first,
-- so none relies on a worker.

CREATE OR REPLACE FUNCTION gate_new_id(prefix text) RETURNS text LANGUAGE sql AS $$
    SELECT prefix || '_'
        || lpad(to_hex((extract(epoch FROM clock_timestamp()) * 1000000)::bigint), 13, '0')
        || right(gen_random_uuid()::text, 10)
$$;

-- When a grant's nth refill comes, or NULL if its period is over by then.
CREATE OR REPLACE FUNCTION gate_refill_time(g entitlements_grant, n integer, zone text)
RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT moment
    FROM timezone(zone, timezone(zone, g.period_start) + (n || ' ' || g.refill)::interval) moment
    WHERE moment < least(g.ends_at, g.usable_until)
$$;

-- Ends a grant whose refill is due, and starts the one for the present day, week or month.
CREATE OR REPLACE FUNCTION gate_refill(g entitlements_grant, now_ timestamptz, zone text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- It ends for good: a caller whose clock is a moment behind must not revive or refill it.
    UPDATE entitlements_grant SET
        usable_until = least(usable_until, refills_at), carries_over = false, refill = '',
        refills_at = NULL
    WHERE id = g.id;
    IF g.withdrawn_at IS NOT NULL OR g.usable_until <= g.refills_at THEN
        RETURN;
    END IF;
    WHILE g.refills_at <= now_ LOOP
        g.starts_at := g.refills_at;
        g.refill_no := g.refill_no + 1;
        g.refills_at := gate_refill_time(g, g.refill_no + 1, zone);
    END LOOP;
    g.id := gate_new_id('grt');
    g.key := g.id;
    g.kind := 'refill';
    g.created_at := now_;
    g.used := 0;
    g.held := 0;
    g.imported_used := 0;
    INSERT INTO entitlements_grant SELECT g.*;
    UPDATE entitlements_account SET version = version + 1 WHERE id = g.account_id;
END $$;

-- Adds to, or with a sign of -1 takes from, what grants have on hold.
CREATE OR REPLACE FUNCTION gate_hold(grant_ids text[], quantities bigint[], sign integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. cardinality(grant_ids) LOOP
        UPDATE entitlements_grant SET held = held + sign * quantities[i] WHERE id = grant_ids[i];
    END LOOP;
END $$;

-- Locks an account, expires its holds and refills its grants. Unknown accounts give NULLs.
CREATE OR REPLACE FUNCTION gate_lock(customer text, now_ timestamptz, zone text)
RETURNS entitlements_account LANGUAGE plpgsql AS $$
DECLARE
    account entitlements_account;
    hold record;
    expired integer := 0;
BEGIN
    SELECT * INTO account FROM entitlements_account WHERE id = customer FOR NO KEY UPDATE;
    IF account.catch_up_at IS NULL OR now_ < account.catch_up_at THEN
        RETURN account;
    END IF;
    FOR hold IN
        UPDATE entitlements_reservation SET status = 'expired', ended_at = expires_at
        WHERE account_id = customer AND status = 'held' AND expires_at <= now_
        RETURNING grant_ids, grant_quantities
    LOOP
        PERFORM gate_hold(hold.grant_ids, hold.grant_quantities, -1);
        expired := expired + 1;
    END LOOP;
    PERFORM gate_refill(g, now_, zone) FROM entitlements_grant g
    WHERE account_id = customer AND refills_at <= now_;
    UPDATE entitlements_account SET
        open_holds = open_holds - expired,
        catch_up_at = least(
            (SELECT min(expires_at) FROM entitlements_reservation
             WHERE account_id = customer AND status = 'held'),
            (SELECT min(refills_at) FROM entitlements_grant WHERE account_id = customer))
    WHERE id = customer RETURNING * INTO account;
    RETURN account;
END $$;

-- The same for many accounts, in the order that avoids deadlocks.
CREATE OR REPLACE FUNCTION gate_lock_all(customers text[], now_ timestamptz, zone text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    account record;
BEGIN
    FOR account IN
        SELECT id, catch_up_at FROM entitlements_account WHERE id = ANY (customers)
        ORDER BY id FOR NO KEY UPDATE
    LOOP
        IF account.catch_up_at <= now_ THEN
            PERFORM gate_lock(account.id, now_, zone);
        END IF;
    END LOOP;
END $$;

-- After grants were added or withdrawn: each period's grants last until the next period starts.
CREATE OR REPLACE FUNCTION gate_grants_changed(
    customers text[], now_ timestamptz, never timestamptz, zone text
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE entitlements_grant g SET usable_until = successor.starts_at
    FROM entitlements_grant earlier, LATERAL (
        SELECT coalesce(min(later.starts_at), never) AS starts_at FROM entitlements_grant later
        WHERE later.account_id = earlier.account_id
            AND later.subscription_id = earlier.subscription_id
            AND later.starts_at > earlier.period_start AND later.withdrawn_at IS NULL
            AND (later.kind IN ('period', 'trial')
                OR later.kind = 'overage' AND earlier.kind = 'overage'
                    AND later.meter = earlier.meter)
    ) successor
    WHERE earlier.account_id = ANY (customers) AND earlier.usable_until > now_
        AND earlier.carries_over
        AND g.id = earlier.id AND earlier.usable_until <> successor.starts_at;

    UPDATE entitlements_grant g SET refills_at = gate_refill_time(g, refill_no + 1, zone)
    WHERE account_id = ANY (customers) AND usable_until > now_
        AND refill <> '' AND refills_at IS NULL;

    UPDATE entitlements_account a SET
        version = version + 1,
        catch_up_at = least(
            catch_up_at,
            (SELECT min(refills_at) FROM entitlements_grant
             WHERE account_id = a.id AND usable_until > now_))
    WHERE id = ANY (customers);
END $$;
