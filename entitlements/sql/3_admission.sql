-- Admission. Reserving, extending and checking all ask gate_admit.

-- What each subscription says to a call: its tier, its daily limit, and why it refuses, if it does.
-- Subscriptions in `counted` have admitted this very task before, so their limits are not asked.
CREATE OR REPLACE FUNCTION gate_verdicts(
    account entitlements_account, resource entitlements_resource, batch boolean, counted text[],
    now_ timestamptz, zone text
) RETURNS TABLE (
    subscription_id text, tier text, calls_per_day integer, tasks integer, blocker text,
    next_step_at timestamptz
) LANGUAGE sql STABLE AS $$
    SELECT subscription_id, tier, calls_per_day, tasks,
        CASE
            WHEN tier = 'terminated' THEN tier
            WHEN NOT permitted THEN 'resource_not_in_plan'
            WHEN tier = 'suspended' THEN tier
            WHEN calls_per_day = 0 THEN 'cost_class_forbidden'
            WHEN batch AND NOT batch_allowed THEN 'batch_forbidden'
            WHEN subscription_id = ANY (counted) THEN NULL
            WHEN calls_today >= calls_per_day THEN 'daily_limit'
            WHEN tasks IS NULL OR account.open_holds < tasks THEN NULL
            WHEN tasks <= (
                SELECT count(*) FROM entitlements_reservation hold
                WHERE hold.account_id = account.id AND hold.status = 'held'
                    AND rules.subscription_id = ANY (hold.subscription_ids)
            ) THEN 'concurrency_limit'
        END,
        next_step_at
    FROM (
        SELECT a.subscription_id, tier, permitted,
            CASE resource.cost_class
                WHEN 'low' THEN CASE tier
                    WHEN 'active' THEN active_low_cost_calls_per_day
                    WHEN 'grace' THEN grace_low_cost_calls_per_day
                    ELSE restricted_low_cost_calls_per_day END
                ELSE CASE tier
                    WHEN 'active' THEN active_high_cost_calls_per_day
                    WHEN 'grace' THEN grace_high_cost_calls_per_day
                    ELSE restricted_high_cost_calls_per_day END
            END AS calls_per_day,
            CASE WHEN counted_tier = tier AND counted_day = timezone(zone, now_)::date THEN
                CASE resource.cost_class WHEN 'low' THEN low_cost_calls ELSE high_cost_calls END
            END AS calls_today,
            CASE tier
                WHEN 'active' THEN active_batch_allowed
                WHEN 'grace' THEN grace_batch_allowed
                ELSE restricted_batch_allowed
            END AS batch_allowed,
            least(
                CASE tier
                    WHEN 'active' THEN active_concurrent_tasks
                    WHEN 'grace' THEN grace_concurrent_tasks
                    ELSE restricted_concurrent_tasks END,
                CASE WHEN step < ramp_steps THEN ramp_first_tasks::integer << step END
            ) AS tasks,
            CASE WHEN step < ramp_steps
                THEN resumed_at + make_interval(secs => (step + 1) * ramp_step_seconds)
            END AS next_step_at
        FROM (
            -- OFFSET 0 makes PostgreSQL work each value out once, not wherever it is used.
            SELECT *, gate_tier(a, now_) AS tier, gate_permits(a, resource.code) AS permitted
            FROM entitlements_access a WHERE account_id = account.id OFFSET 0
        ) a,
        gate_policy(a.plan_code, account.cohort) policy,
        LATERAL (
            SELECT floor(abs(date_part('epoch', now_ - resumed_at)) / ramp_step_seconds)::integer
                AS step
        ) ramp
        OFFSET 0
    ) rules
$$;

-- Why the grants that may be used do not suffice, and when that may change by itself.
CREATE OR REPLACE FUNCTION gate_refusal(
    account entitlements_account, resource entitlements_resource, batch boolean, counted text[],
    wanted bigint, available bigint, now_ timestamptz, zone text
) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    mildest_first CONSTANT text[] := '{concurrency_limit, daily_limit, batch_forbidden,
        cost_class_forbidden, suspended, resource_not_in_plan, terminated}';
    stock record;
    verdict record;
    reason text;
BEGIN
    SELECT
        bool_or(g.starts_at <= now_ AND g.subscription_id = '') AS has_pack,
        bool_or(g.starts_at <= now_ AND kind = 'overage' AND gate_is_live(g, a, now_)) AS capped,
        bool_or(g.starts_at <= now_ AND kind = 'overage' AND overage_frozen) AS frozen,
        min(CASE WHEN g.starts_at > now_ THEN g.starts_at ELSE refills_at END) AS next_grant_at
    INTO stock FROM entitlements_grant g LEFT JOIN entitlements_access a USING (subscription_id)
    WHERE g.account_id = account.id AND meter = resource.meter AND usable_until > now_
        AND withdrawn_at IS NULL;

    -- First a subscription that could serve the call but for a limit, then the best-placed one.
    SELECT v.*, enough INTO verdict
    FROM gate_verdicts(account, resource, batch, counted, now_, zone) v, LATERAL (
        SELECT coalesce(
            blocker NOT IN ('resource_not_in_plan', 'terminated')
                AND sum(gate_available(g)) >= wanted - available,
            false) AS enough
        FROM entitlements_grant g
        WHERE g.account_id = account.id AND g.subscription_id = v.subscription_id
            AND meter = resource.meter AND starts_at <= now_ AND now_ < usable_until
            AND (kind <> 'overage' OR v.tier = 'active' AND NOT stock.frozen)
    ) blocked
    ORDER BY enough DESC, array_position(mildest_first, blocker) NULLS FIRST LIMIT 1;

    reason := CASE
        WHEN verdict.enough
            OR verdict.blocker IN ('batch_forbidden', 'cost_class_forbidden', 'suspended')
            THEN verdict.blocker
        WHEN verdict.blocker IN ('resource_not_in_plan', 'terminated')
            THEN CASE WHEN stock.has_pack THEN 'quota_exhausted' ELSE verdict.blocker END
        WHEN verdict.tier IS NULL AND stock.has_pack IS NOT TRUE THEN 'no_subscription'
        WHEN stock.frozen THEN 'overage_frozen'
        WHEN stock.capped THEN 'spending_cap'
        ELSE 'quota_exhausted'
    END;
    RETURN jsonb_build_object(
        'reason', reason,
        'tier', coalesce(verdict.tier, 'none'),
        'available', available,
        'limit', CASE reason
            WHEN 'daily_limit' THEN verdict.calls_per_day
            WHEN 'concurrency_limit' THEN verdict.tasks
        END,
        'retry_at', CASE
            WHEN reason = 'daily_limit'
                THEN timezone(zone, (timezone(zone, now_)::date + 1)::timestamp)
            WHEN reason = 'concurrency_limit' THEN least(
                verdict.next_step_at,
                (SELECT min(expires_at) FROM entitlements_reservation
                 WHERE account_id = account.id AND status = 'held'))
            WHEN reason IN ('quota_exhausted', 'spending_cap') THEN stock.next_grant_at
        END);
END $$;

-- Which grants would cover a quantity, or a refusal. The account is locked; nothing is written.
CREATE OR REPLACE FUNCTION gate_admit(
    account entitlements_account, resource entitlements_resource, wanted bigint, batch boolean,
    counted text[], now_ timestamptz, zone text,
    OUT grant_ids text[], OUT quantities bigint[], OUT subscription_ids text[],
    -- The subscriptions drawn on that count their calls.
    OUT limited_ids text[], OUT tier text, OUT refusal jsonb
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    offer record;
    missing bigint := wanted;
BEGIN
    grant_ids := '{}';
    quantities := '{}';
    subscription_ids := '{}';
    limited_ids := '{}';
    FOR offer IN
        SELECT g.id, g.subscription_id, gate_available(g) AS available, v.tier, v.calls_per_day
        FROM entitlements_grant g
        LEFT JOIN entitlements_access a USING (subscription_id)
        LEFT JOIN gate_verdicts(account, resource, batch, counted, now_, zone) v
            USING (subscription_id)
        WHERE g.account_id = account.id AND meter = resource.meter
            AND gate_is_live(g, a, now_) AND gate_available(g) > 0 AND v.blocker IS NULL
        ORDER BY gate_spending_order(g), g.id
    LOOP
        grant_ids := grant_ids || offer.id::text;
        quantities := quantities || least(missing, offer.available);
        tier := coalesce(tier, offer.tier, 'active');
        IF offer.subscription_id <> ALL (''::text || counted || subscription_ids) THEN
            subscription_ids := subscription_ids || offer.subscription_id::text;
            IF offer.calls_per_day IS NOT NULL THEN
                limited_ids := limited_ids || offer.subscription_id::text;
            END IF;
        END IF;
        missing := missing - least(missing, offer.available);
        IF missing = 0 THEN
            RETURN;
        END IF;
    END LOOP;
    refusal := gate_refusal(
        account, resource, batch, counted, wanted, wanted - missing, now_, zone);
    tier := coalesce(tier, refusal ->> 'tier');
END $$;
