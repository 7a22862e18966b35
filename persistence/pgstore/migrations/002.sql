-- Format 2: leases that outlast an outage, appends that can be repeated, and
-- the index of sessions.
--
-- A node of format 1 cannot read what later ones write, so none may be running.
-- The lock keeps one from renewing between the check and the commit.
LOCK quire.owners;
DO $check$
DECLARE
    running text := (SELECT string_agg(name, ', ') FROM quire.owners WHERE expires > clock_timestamp());
BEGIN
    IF running IS NOT NULL THEN
        RAISE object_in_use USING MESSAGE = 'an older Quire is using the database, and could not read format 2: '
            || 'stop every older node first, or wait until its lease has expired (live leases: ' || running || ')';
    END IF;
END $check$;

-- One that was only paused finds its lease ended, and no procedure to start another or to append.
UPDATE quire.owners SET expires = '-infinity' WHERE expires > '-infinity';
DROP PROCEDURE quire.renew, quire.append;

-- A lease is live, lapsed or ended. A lapsed one can be renewed. It ends, with
-- expires at -infinity, when it is resigned or another owner takes a session of it.
--
-- An owner's silence says nothing while nobody can reach the database. So a
-- lease lapses only when it has expired and some owner, a witness, has been
-- renewing without a gap for the whole of its term. Until then it is in grace.
ALTER TABLE quire.owners
    -- The length of the lease. It is null once the lease has been seen to lapse
    -- or has ended, so that a later outage gives it no grace.
    ADD term interval,
    -- When the owner's run of renewals without a gap began.
    ADD steady_since timestamptz,
    ADD resigned boolean NOT NULL DEFAULT false;
UPDATE quire.owners SET resigned = true WHERE expires = '-infinity';
CREATE INDEX owners_current ON quire.owners (name) WHERE term IS NOT NULL;

-- Whether an owner has renewed within half of its term, and since the server started.
CREATE FUNCTION quire.is_steady(o quire.owners) RETURNS boolean LANGUAGE sql AS $$
    SELECT o.expires - o.term / 2 > clock_timestamp() AND o.expires - o.term > pg_postmaster_start_time()
$$;

-- Since when the database is known to have been within reach.
CREATE FUNCTION quire.reachable_since() RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT coalesce(min(steady_since), clock_timestamp()) FROM quire.owners o WHERE term IS NOT NULL AND quire.is_steady(o));
END $$;

CREATE FUNCTION quire.has_lapsed(o quire.owners) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF o.expires > clock_timestamp() THEN
        RETURN false;
    END IF;
    RETURN o.term IS NULL OR quire.reachable_since() + o.term <= clock_timestamp();
END $$;

CREATE OR REPLACE FUNCTION quire.is_live(_owner text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM quire.owners o WHERE name = _owner AND NOT quire.has_lapsed(o));
END $$;

-- Locks a session's row, and returns it if the claim is current. The lease does
-- not matter: a takeover locks the same row, and changes the epoch.
CREATE OR REPLACE FUNCTION quire.lock_claim(_id text, _owner text, _epoch bigint) RETURNS quire.sessions LANGUAGE plpgsql AS $$
DECLARE
    claimed quire.sessions;
BEGIN
    SELECT * INTO claimed FROM quire.sessions WHERE id = _id AND owner = _owner AND epoch = _epoch FOR NO KEY UPDATE;
    RETURN CASE WHEN FOUND AND EXISTS (SELECT FROM quire.owners WHERE name = _owner AND NOT resigned) THEN claimed END;
END $$;

-- _format is what the node writes. A node of format 1 does not pass it.
CREATE PROCEDURE quire.renew(_owner text, _ttl interval, _format integer, INOUT renewed boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    -- A newcomer takes up the others' run, so that it can stand in for them as a witness.
    INSERT INTO quire.owners AS o (name, expires, term, steady_since)
    VALUES (_owner, clock_timestamp() + _ttl, _ttl, quire.reachable_since())
    ON CONFLICT (name) DO UPDATE
    SET expires = clock_timestamp() + _ttl, term = _ttl,
        steady_since = CASE WHEN quire.is_steady(o) THEN o.steady_since ELSE quire.reachable_since() END
    WHERE o.expires > '-infinity';
    renewed := FOUND;
    UPDATE quire.owners SET term = NULL WHERE name = ANY (ARRAY(
        SELECT name FROM quire.owners o WHERE term IS NOT NULL AND quire.has_lapsed(o) FOR NO KEY UPDATE SKIP LOCKED));
    COMMIT;
END $$;

CREATE OR REPLACE PROCEDURE quire.resign(_owner text) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO quire.owners (name, expires, resigned) VALUES (_owner, '-infinity', true)
    ON CONFLICT (name) DO UPDATE SET expires = '-infinity', term = NULL, resigned = true;
    COMMIT;
END $$;

-- granted is the new epoch, or null if the claim is refused.
CREATE OR REPLACE PROCEDURE quire.claim(_id text, _owner text, INOUT granted bigint DEFAULT NULL, INOUT live boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    holder text;
BEGIN
    -- This locks the row, so it waits for an append that has passed its checks.
    INSERT INTO quire.sessions AS s (id) VALUES (_id)
    ON CONFLICT (id) DO UPDATE SET owner = s.owner RETURNING s.owner INTO holder;
    live := quire.is_live(_owner);
    IF live AND holder <> _owner THEN
        -- A renewal may have passed its check and not yet committed. Writing
        -- to the holder's row waits for it, and shuts out any later one.
        UPDATE quire.owners o SET expires = '-infinity', term = NULL
        WHERE name = holder AND expires > '-infinity' AND quire.has_lapsed(o);
    END IF;
    IF NOT live OR EXISTS (SELECT FROM quire.owners WHERE name = holder AND name <> _owner AND expires > '-infinity') THEN
        ROLLBACK;
        RETURN;
    END IF;
    UPDATE quire.sessions SET owner = _owner, epoch = nextval('quire.epochs') WHERE id = _id RETURNING epoch INTO granted;
    COMMIT;
END $$;

-- had is the number of entries before the batch, or null if the claim is fenced.
CREATE PROCEDURE quire.append(_id text, _owner text, _epoch bigint, _after bigint, _count bigint,
    _unfinished boolean, _checksum bigint, _frames bytea, _summary bytea, _terms integer[], _keys bigint[],
    INOUT had bigint DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    claimed quire.sessions := quire.lock_claim(_id, _owner, _epoch);
BEGIN
    had := claimed.entries;
    IF had = _after THEN
        IF claimed.size + length(_frames) > 4294967295 THEN
            RAISE 'the log would pass its limit of 4 GiB';
        END IF;
        INSERT INTO quire.batches (session, after, start, checksum, frames) VALUES (claimed.key, _after, claimed.size, _checksum, _frames);
        UPDATE quire.sessions
        SET entries = _after + _count, size = size + length(_frames), unfinished = _unfinished, updated = clock_timestamp(),
            summary = _summary, terms = _terms, keys = _keys, unfiled = true
        WHERE id = _id;
    ELSIF had = _after + _count AND claimed.unfinished = _unfinished AND EXISTS (
        SELECT FROM quire.batches
        WHERE session = claimed.key AND after = _after AND start + length(frames) = claimed.size AND frames = _frames
    ) THEN
        -- The first try may be on this server alone. A commit that writes waits
        -- for the synchronous standbys, and so for all that came before it.
        UPDATE quire.sessions SET updated = updated WHERE id = _id;
        had := _after;
    END IF;
    COMMIT;
END $$;

-- Stores those batches of a group that pass the checks of quire.append and whose
-- rows nobody has locked, and returns their positions. It waits for no row, so it
-- cannot deadlock. The rest are left to quire.append, which waits or says what is wrong.
--
-- The arrays have an element for each batch, but for _terms and _keys, of which
-- each batch has a slice. The settings and the join on a row's address leave the
-- planner one lookup for each batch, however small the table is when it plans.
CREATE FUNCTION quire.store_group(_ids text[], _owners text[], _epochs bigint[], _afters bigint[], _counts bigint[],
    _unfinished boolean[], _checksums bigint[], _summaries bytea[],
    _firsts integer[], _lasts integer[], _terms integer[], _keys bigint[], _frames bytea[]) RETURNS integer[] LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    stored integer[];
BEGIN
    WITH passed AS (
        SELECT b.*, claimed.address, claimed.key, claimed.size AS start
        FROM unnest(_ids, _owners, _epochs, _afters, _counts, _unfinished, _checksums, _frames, _summaries, _firsts, _lasts)
            WITH ORDINALITY AS b (id, owner, epoch, after, count, unfinished, checksum, frames, summary, first, last, position),
        LATERAL (
            SELECT ctid AS address, key, size FROM quire.sessions
            WHERE id = b.id COLLATE "C" AND owner = b.owner AND epoch = b.epoch AND entries = b.after AND size + length(b.frames) <= 4294967295
            FOR NO KEY UPDATE SKIP LOCKED
        ) claimed
        WHERE b.owner = ANY (ARRAY(SELECT name FROM quire.owners WHERE name = ANY (_owners) AND NOT resigned))
    ), updated AS (
        UPDATE quire.sessions s
        SET entries = p.after + p.count, size = p.start + length(p.frames), unfinished = p.unfinished, updated = clock_timestamp(),
            summary = p.summary, terms = _terms[p.first:p.last], keys = _keys[p.first:p.last], unfiled = true
        FROM passed p WHERE s.ctid = p.address
        RETURNING p.key, p.after, p.start, p.checksum, p.frames, p.position
    ), inserted AS (
        INSERT INTO quire.batches (session, after, start, checksum, frames) SELECT key, after, start, checksum, frames FROM updated
    )
    SELECT array_agg(position) INTO stored FROM updated;
    RETURN stored;
END $$;

-- A routine with settings of its own cannot commit, so this one does.
CREATE PROCEDURE quire.append_group(_ids text[], _owners text[], _epochs bigint[], _afters bigint[], _counts bigint[],
    _unfinished boolean[], _checksums bigint[], _summaries bytea[],
    _firsts integer[], _lasts integer[], _terms integer[], _keys bigint[], _frames bytea[], INOUT stored integer[] DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    stored := quire.store_group(_ids, _owners, _epochs, _afters, _counts, _unfinished, _checksums, _summaries, _firsts, _lasts, _terms, _keys, _frames);
    COMMIT;
END $$;

-- A batch that fits in a page stays in its row. By default one of over 2 kB is cut into rows of another table.
ALTER TABLE quire.batches SET (toast_tuple_target = 8160);
-- Nothing finds a session by its key, which is unique as it is, and every turn would add to this index.
ALTER TABLE quire.sessions DROP CONSTRAINT sessions_key_key;

-- A member's row stays while its lease can be renewed. live is false once that has ended.
CREATE OR REPLACE PROCEDURE quire.announce(_owner text, _address text, _leaving boolean, INOUT live boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM quire.members WHERE owner = ANY (ARRAY(
        SELECT m.owner FROM quire.members m JOIN quire.owners o ON o.name = m.owner
        WHERE o.expires = '-infinity' FOR UPDATE OF m SKIP LOCKED));
    live := EXISTS (SELECT FROM quire.owners WHERE name = _owner AND expires > '-infinity');
    IF live THEN
        INSERT INTO quire.members (owner, address, leaving) VALUES (_owner, _address, _leaving)
        ON CONFLICT (owner) DO UPDATE SET address = _address, leaving = _leaving;
    END IF;
    COMMIT;
END $$;

-- The index. A term names a list of sessions in one order, such as the idle ones
-- by recency, and a key is a session's place in it. Nodes work both out.
--
-- An append changes only its session's row, and leaves it unfiled. The postings
-- catch up at the release or at a search, and until then a search reads the row.
ALTER TABLE quire.sessions
    ADD summary bytea,
    -- The defaults are those of a session without a summary: the list of all, and that of the unindexed.
    ADD terms integer[] NOT NULL DEFAULT '{2062387158, -655167858}',
    ADD keys bigint[] NOT NULL DEFAULT '{0, 0}',
    ADD unfiled boolean NOT NULL DEFAULT false;
CREATE INDEX sessions_unfiled ON quire.sessions (owner) WHERE unfiled;

CREATE TABLE quire.postings (
    key  bigint NOT NULL,
    term integer NOT NULL,
    id   text COLLATE "C" NOT NULL
);
INSERT INTO quire.postings (term, key, id) SELECT unnest(terms), 0, id FROM quire.sessions WHERE entries > 0;
ALTER TABLE quire.postings ADD PRIMARY KEY (term, key, id);
CREATE INDEX postings_session ON quire.postings (id);

-- A status counts while its session has that many entries.
CREATE TABLE quire.statuses (
    session bigint PRIMARY KEY,
    entries bigint NOT NULL,
    status  bytea
);

ALTER TABLE quire.blobs ADD stored timestamptz NOT NULL DEFAULT now();

-- Plans are kept, and may be made while the tables are empty or have no
-- statistics. So the functions of the index leave the planner only index scans.

-- Brings a session's postings up to date. The caller has locked its row.
CREATE FUNCTION quire.file(s quire.sessions) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM quire.postings WHERE id = s.id AND (term, key) NOT IN (SELECT * FROM unnest(s.terms, s.keys));
    INSERT INTO quire.postings (term, key, id) SELECT term, key, s.id FROM unnest(s.terms, s.keys) AS wanted (term, key) ON CONFLICT DO NOTHING;
    UPDATE quire.sessions SET unfiled = false WHERE id = s.id AND unfiled;
END $$;

-- The owners of unfiled sessions, or those of them that are not live. An unfiled
-- session always has one. This steps from owner to owner, however many sessions each has.
CREATE FUNCTION quire.unfiled_owners(_dead boolean) RETURNS text[] LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    owners text[] := '{}';
    next text := (SELECT owner FROM quire.sessions WHERE unfiled ORDER BY owner LIMIT 1);
BEGIN
    WHILE next IS NOT NULL LOOP
        IF NOT _dead OR NOT quire.is_live(next) THEN
            owners := owners || next;
        END IF;
        next := (SELECT owner FROM quire.sessions WHERE unfiled AND owner > next ORDER BY owner LIMIT 1);
    END LOOP;
    RETURN owners;
END $$;

-- Files some of what a search would otherwise read row by row. It commits often, since appends wait for its locks.
CREATE PROCEDURE quire.file_some(_dead boolean) LANGUAGE plpgsql AS $$
DECLARE
    owners text[] := quire.unfiled_owners(_dead);
    session quire.sessions;
BEGIN
    FOR round IN 1..50 LOOP
        EXIT WHEN owners = '{}';
        SET LOCAL synchronous_commit = off;
        FOR session IN SELECT * FROM quire.sessions WHERE unfiled AND owner = ANY (owners) LIMIT 20 FOR NO KEY UPDATE SKIP LOCKED LOOP
            PERFORM quire.file(session);
        END LOOP;
        EXIT WHEN NOT FOUND;
        COMMIT;
    END LOOP;
    COMMIT;
END $$;

-- The first sessions after a place that have all the terms, which are of one order. Being stable, it sees one snapshot.
CREATE FUNCTION quire.find(_terms integer[], _key bigint, _id text, _unclaimed boolean, _limit integer)
RETURNS TABLE (key bigint, id text, size bigint, updated timestamptz, unfinished boolean, entries bigint, summary bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    _term integer := _terms[1];
    _owners text[] := quire.unfiled_owners(_unclaimed);
BEGIN
    IF cardinality(_terms) > 1 THEN
        -- The list to walk is the sparsest: the one in which a page reaches furthest.
        SELECT t INTO _term FROM unnest(_terms) t LEFT JOIN LATERAL (
            SELECT key, id FROM quire.postings WHERE term = t AND (key, id) > (_key, _id) ORDER BY key, id OFFSET _limit LIMIT 1
        ) reach ON true ORDER BY reach.key DESC NULLS FIRST, reach.id DESC LIMIT 1;
    END IF;
    RETURN QUERY (
        -- OFFSET 0 keeps this a walk along the postings, with one lookup for each.
        SELECT p.key, p.id, s.size, s.updated, s.unfinished, s.entries, s.summary
        FROM quire.postings p, LATERAL (SELECT * FROM quire.sessions WHERE id = p.id OFFSET 0) s
        WHERE p.term = _term AND (p.key, p.id) > (_key, _id) AND NOT s.unfiled AND s.terms @> _terms
            AND (NOT _unclaimed OR s.owner IS NULL OR NOT quire.is_live(s.owner))
        ORDER BY p.key, p.id LIMIT _limit
    ) UNION ALL (
        SELECT keys[array_position(terms, _term)], id, size, updated, unfinished, entries, summary FROM quire.sessions
        WHERE unfiled AND owner = ANY (_owners) AND terms @> _terms AND (keys[array_position(terms, _term)], id) > (_key, _id)
    ) ORDER BY 1, 2 LIMIT _limit;
END $$;

CREATE PROCEDURE quire.summarise(_id text, _entries bigint, _summary bytea, _terms integer[], _keys bigint[], _status bytea) LANGUAGE plpgsql AS $$
DECLARE
    changed quire.sessions;
BEGIN
    SET LOCAL synchronous_commit = off;
    UPDATE quire.sessions SET summary = _summary, terms = _terms, keys = _keys, unfiled = false
    WHERE id = _id AND entries = _entries RETURNING * INTO changed;
    IF FOUND THEN
        PERFORM quire.file(changed);
        INSERT INTO quire.statuses (session, entries, status) VALUES (changed.key, _entries, _status)
        ON CONFLICT (session) DO UPDATE SET entries = _entries, status = _status;
    END IF;
    COMMIT;
END $$;

CREATE OR REPLACE PROCEDURE quire.release(_id text, _owner text, _epoch bigint) LANGUAGE plpgsql AS $$
DECLARE
    released quire.sessions;
BEGIN
    UPDATE quire.sessions SET owner = NULL WHERE id = _id AND owner = _owner AND epoch = _epoch RETURNING * INTO released;
    IF released.entries = 0 THEN
        DELETE FROM quire.sessions WHERE id = _id;
    ELSIF released.unfiled THEN
        PERFORM quire.file(released);
    END IF;
    COMMIT;
END $$;

-- Removes blobs of a session, and the contents that no other blob names.
CREATE FUNCTION quire.drop_blobs(_session text, _ids text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- With the contents locked, no share or other delete can change who names them.
    named bigint[] := ARRAY(SELECT key FROM quire.contents
        WHERE key IN (SELECT content FROM quire.blobs WHERE session = _session AND id = ANY (_ids)) ORDER BY key FOR UPDATE);
BEGIN
    DELETE FROM quire.blobs WHERE session = _session AND content = ANY (named);
    DELETE FROM quire.contents c WHERE key = ANY (named) AND NOT EXISTS (SELECT FROM quire.blobs WHERE content = c.key);
END $$;

CREATE PROCEDURE quire.delete_blobs(_id text, _owner text, _epoch bigint, _ids text[], INOUT deleted boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    deleted := (quire.lock_claim(_id, _owner, _epoch)).key IS NOT NULL;
    IF deleted THEN
        PERFORM quire.drop_blobs(_id, _ids);
    END IF;
    COMMIT;
END $$;

CREATE OR REPLACE PROCEDURE quire.delete(_id text, _owner text, _epoch bigint, INOUT deleted boolean DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    claimed quire.sessions := quire.lock_claim(_id, _owner, _epoch);
BEGIN
    deleted := claimed.key IS NOT NULL;
    IF deleted THEN
        DELETE FROM quire.batches WHERE session = claimed.key;
        DELETE FROM quire.statuses WHERE session = claimed.key;
        DELETE FROM quire.postings WHERE id = _id;
        DELETE FROM quire.sessions WHERE id = _id;
        PERFORM quire.drop_blobs(_id, ARRAY(SELECT id FROM quire.blobs WHERE session = _id));
    END IF;
    COMMIT;
END $$;

-- The first chunk comes with upload zero, and the last with the blob's id.
CREATE OR REPLACE PROCEDURE quire.put_chunk(_session text, _blob text, _start bigint, _data bytea, INOUT upload bigint) LANGUAGE plpgsql AS $$
DECLARE
    kept bigint;
BEGIN
    IF upload = 0 THEN
        DELETE FROM quire.contents WHERE key = ANY (ARRAY(
            SELECT key FROM quire.contents WHERE uploading < now() - interval '1 day' LIMIT 1 FOR UPDATE SKIP LOCKED));
        INSERT INTO quire.contents (uploading) VALUES (now()) RETURNING key INTO upload;
    END IF;
    UPDATE quire.contents SET uploading = CASE WHEN _blob = '' THEN now() END WHERE key = upload;
    IF NOT FOUND THEN
        RAISE 'the upload was idle for a day, and has been removed';
    END IF;
    INSERT INTO quire.chunks (content, start, data) VALUES (upload, _start, _data);
    IF _blob <> '' THEN
        -- A blob that is stored again keeps its content, but is as young as this upload.
        INSERT INTO quire.blobs (session, id, size, content) VALUES (_session, _blob, _start + length(_data), upload)
        ON CONFLICT (session, id) DO UPDATE SET stored = now() RETURNING content INTO kept;
        IF kept <> upload THEN
            DELETE FROM quire.contents WHERE key = upload;
        END IF;
    END IF;
    COMMIT;
END $$;
