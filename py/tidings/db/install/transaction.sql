-- Installs or updates Tidings {version}. All or nothing, and safe to repeat.

-- Whoever waits for the advisory lock must then see what its holder committed.
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL search_path = tidings_private, pg_temp;
SET LOCAL check_function_bodies = off;
SET LOCAL client_min_messages = warning;
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;

DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtextextended('tidings migrate', 0)); END $$;

DO {ledger};

DO {pgmq};

DO {apply};

COMMIT;
