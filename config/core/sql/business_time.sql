-- Business time at a given wall time. They differ only where the sandbox's test clock is set.
CREATE OR REPLACE FUNCTION business_time(wall timestamptz) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT CASE WHEN ticking THEN reading + (wall - set_at) ELSE reading END
         FROM core_testclock),
        wall);
END $$;
