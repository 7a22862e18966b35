--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: quire; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA quire;


--
-- Name: abandon_upload(bigint); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.abandon_upload(IN _upload bigint)
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM quire.contents WHERE key = _upload AND uploading IS NOT NULL;
    COMMIT;
END $$;


--
-- Name: announce(text, text, boolean, boolean); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.announce(IN _owner text, IN _address text, IN _leaving boolean, INOUT live boolean DEFAULT NULL::boolean)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: append(text, text, bigint, bigint, bigint, boolean, bigint, bytea, bytea, integer[], bigint[], bigint); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.append(IN _id text, IN _owner text, IN _epoch bigint, IN _after bigint, IN _count bigint, IN _unfinished boolean, IN _checksum bigint, IN _frames bytea, IN _summary bytea, IN _terms integer[], IN _keys bigint[], INOUT had bigint DEFAULT NULL::bigint)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: append_group(text[], text[], bigint[], bigint[], bigint[], boolean[], bigint[], bytea[], integer[], integer[], integer[], bigint[], bytea[], integer[]); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.append_group(IN _ids text[], IN _owners text[], IN _epochs bigint[], IN _afters bigint[], IN _counts bigint[], IN _unfinished boolean[], IN _checksums bigint[], IN _summaries bytea[], IN _firsts integer[], IN _lasts integer[], IN _terms integer[], IN _keys bigint[], IN _frames bytea[], INOUT stored integer[] DEFAULT NULL::integer[])
    LANGUAGE plpgsql
    AS $$
BEGIN
    stored := quire.store_group(_ids, _owners, _epochs, _afters, _counts, _unfinished, _checksums, _summaries, _firsts, _lasts, _terms, _keys, _frames);
    COMMIT;
END $$;


--
-- Name: claim(text, text, bigint, boolean); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.claim(IN _id text, IN _owner text, INOUT granted bigint DEFAULT NULL::bigint, INOUT live boolean DEFAULT NULL::boolean)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: clear_parcel(text); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.clear_parcel(IN _id text)
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM quire.parcels WHERE id = ANY (ARRAY(
        SELECT id FROM quire.parcels WHERE id = _id OR created < now() - interval '15 minutes' FOR UPDATE SKIP LOCKED));
    COMMIT;
END $$;


--
-- Name: delete(text, text, bigint, boolean); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.delete(IN _id text, IN _owner text, IN _epoch bigint, INOUT deleted boolean DEFAULT NULL::boolean)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: delete_blobs(text, text, bigint, text[], boolean); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.delete_blobs(IN _id text, IN _owner text, IN _epoch bigint, IN _ids text[], INOUT deleted boolean DEFAULT NULL::boolean)
    LANGUAGE plpgsql
    AS $$
BEGIN
    deleted := (quire.lock_claim(_id, _owner, _epoch)).key IS NOT NULL;
    IF deleted THEN
        PERFORM quire.drop_blobs(_id, _ids);
    END IF;
    COMMIT;
END $$;


--
-- Name: drop_blobs(text, text[]); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.drop_blobs(_session text, _ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- With the contents locked, no share or other delete can change who names them.
    named bigint[] := ARRAY(SELECT key FROM quire.contents
        WHERE key IN (SELECT content FROM quire.blobs WHERE session = _session AND id = ANY (_ids)) ORDER BY key FOR UPDATE);
BEGIN
    DELETE FROM quire.blobs WHERE session = _session AND content = ANY (named);
    DELETE FROM quire.contents c WHERE key = ANY (named) AND NOT EXISTS (SELECT FROM quire.blobs WHERE content = c.key);
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: sessions; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    key bigint NOT NULL,
    owner text,
    epoch bigint DEFAULT 0 NOT NULL,
    entries bigint DEFAULT 0 NOT NULL,
    size bigint DEFAULT 0 NOT NULL,
    unfinished boolean DEFAULT false NOT NULL,
    updated timestamp with time zone,
    summary bytea,
    terms integer[] DEFAULT '{2062387158,-655167858}'::integer[] NOT NULL,
    keys bigint[] DEFAULT '{0,0}'::bigint[] NOT NULL,
    unfiled boolean DEFAULT false NOT NULL
)
WITH (fillfactor='80');


--
-- Name: file(quire.sessions); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.file(s quire.sessions) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    DELETE FROM quire.postings WHERE id = s.id AND (term, key) NOT IN (SELECT * FROM unnest(s.terms, s.keys));
    INSERT INTO quire.postings (term, key, id) SELECT term, key, s.id FROM unnest(s.terms, s.keys) AS wanted (term, key) ON CONFLICT DO NOTHING;
    UPDATE quire.sessions SET unfiled = false WHERE id = s.id AND unfiled;
END $$;


--
-- Name: file_some(boolean); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.file_some(IN _dead boolean)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: find(integer[], bigint, text, boolean, integer); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.find(_terms integer[], _key bigint, _id text, _unclaimed boolean, _limit integer) RETURNS TABLE(key bigint, id text, size bigint, updated timestamp with time zone, unfinished boolean, entries bigint, summary bytea)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: owners; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.owners (
    name text NOT NULL,
    expires timestamp with time zone NOT NULL,
    term interval,
    steady_since timestamp with time zone,
    resigned boolean DEFAULT false NOT NULL
);


--
-- Name: has_lapsed(quire.owners); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.has_lapsed(o quire.owners) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF o.expires > clock_timestamp() THEN
        RETURN false;
    END IF;
    RETURN o.term IS NULL OR quire.reachable_since() + o.term <= clock_timestamp();
END $$;


--
-- Name: is_live(text); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.is_live(_owner text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN EXISTS (SELECT FROM quire.owners o WHERE name = _owner AND NOT quire.has_lapsed(o));
END $$;


--
-- Name: is_steady(quire.owners); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.is_steady(o quire.owners) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT o.expires - o.term / 2 > clock_timestamp() AND o.expires - o.term > pg_postmaster_start_time()
$$;


--
-- Name: lock_claim(text, text, bigint); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.lock_claim(_id text, _owner text, _epoch bigint) RETURNS quire.sessions
    LANGUAGE plpgsql
    AS $$
DECLARE
    claimed quire.sessions;
BEGIN
    SELECT * INTO claimed FROM quire.sessions WHERE id = _id AND owner = _owner AND epoch = _epoch FOR NO KEY UPDATE;
    RETURN CASE WHEN FOUND AND EXISTS (SELECT FROM quire.owners WHERE name = _owner AND NOT resigned) THEN claimed END;
END $$;


--
-- Name: put_chunk(text, text, bigint, bytea, bigint); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.put_chunk(IN _session text, IN _blob text, IN _start bigint, IN _data bytea, INOUT upload bigint)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: put_parcel(text, bytea); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.put_parcel(IN _id text, IN _data bytea)
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM quire.parcels WHERE id = ANY (ARRAY(
        SELECT id FROM quire.parcels WHERE created < now() - interval '15 minutes' FOR UPDATE SKIP LOCKED));
    INSERT INTO quire.parcels (id, data) VALUES (_id, _data);
    COMMIT;
END $$;


--
-- Name: reachable_since(); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.reachable_since() RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (SELECT coalesce(min(steady_since), clock_timestamp()) FROM quire.owners o WHERE term IS NOT NULL AND quire.is_steady(o));
END $$;


--
-- Name: release(text, text, bigint); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.release(IN _id text, IN _owner text, IN _epoch bigint)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: renew(text, interval, integer, boolean); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.renew(IN _owner text, IN _ttl interval, IN _format integer, INOUT renewed boolean DEFAULT NULL::boolean)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: resign(text); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.resign(IN _owner text)
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO quire.owners (name, expires, resigned) VALUES (_owner, '-infinity', true)
    ON CONFLICT (name) DO UPDATE SET expires = '-infinity', term = NULL, resigned = true;
    COMMIT;
END $$;


--
-- Name: share_blobs(text, text, text[]); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.share_blobs(IN _from text, IN _to text, IN _ids text[])
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO quire.blobs (session, id, size, content)
    SELECT _to, b.id, b.size, b.content FROM quire.blobs b JOIN quire.contents c ON c.key = b.content
    WHERE b.session = _from AND b.id = ANY (_ids) ORDER BY c.key FOR KEY SHARE OF c
    ON CONFLICT DO NOTHING;
    COMMIT;
END $$;


--
-- Name: store_group(text[], text[], bigint[], bigint[], bigint[], boolean[], bigint[], bytea[], integer[], integer[], integer[], bigint[], bytea[]); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.store_group(_ids text[], _owners text[], _epochs bigint[], _afters bigint[], _counts bigint[], _unfinished boolean[], _checksums bigint[], _summaries bytea[], _firsts integer[], _lasts integer[], _terms integer[], _keys bigint[], _frames bytea[]) RETURNS integer[]
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: summarise(text, bigint, bytea, integer[], bigint[], bytea); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.summarise(IN _id text, IN _entries bigint, IN _summary bytea, IN _terms integer[], IN _keys bigint[], IN _status bytea)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: take_parcel(text, bytea); Type: PROCEDURE; Schema: quire; Owner: -
--

CREATE PROCEDURE quire.take_parcel(IN _id text, INOUT taken bytea DEFAULT NULL::bytea)
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM quire.parcels WHERE id = _id RETURNING data INTO taken;
    COMMIT;
END $$;


--
-- Name: unfiled_owners(boolean); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.unfiled_owners(_dead boolean) RETURNS text[]
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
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


--
-- Name: unpack_parcel(text); Type: FUNCTION; Schema: quire; Owner: -
--

CREATE FUNCTION quire.unpack_parcel(_id text) RETURNS bytea
    LANGUAGE plpgsql
    AS $$
DECLARE
    taken bytea;
BEGIN
    DELETE FROM quire.parcels WHERE id = _id RETURNING data INTO STRICT taken;
    RETURN taken;
END $$;


--
-- Name: batches; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.batches (
    session bigint NOT NULL,
    after bigint NOT NULL,
    start bigint NOT NULL,
    checksum bigint NOT NULL,
    frames bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY quire.batches ALTER COLUMN frames SET STORAGE EXTERNAL;


--
-- Name: blobs; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.blobs (
    session text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    size bigint NOT NULL,
    content bigint NOT NULL,
    stored timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: chunks; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.chunks (
    content bigint NOT NULL,
    start bigint NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY quire.chunks ALTER COLUMN data SET STORAGE EXTERNAL;


--
-- Name: contents; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.contents (
    key bigint NOT NULL,
    uploading timestamp with time zone
);


--
-- Name: contents_key_seq; Type: SEQUENCE; Schema: quire; Owner: -
--

ALTER TABLE quire.contents ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME quire.contents_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: epochs; Type: SEQUENCE; Schema: quire; Owner: -
--

CREATE SEQUENCE quire.epochs
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: members; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.members (
    owner text NOT NULL,
    address text NOT NULL,
    leaving boolean NOT NULL
);


--
-- Name: migrations; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.migrations (
    version integer NOT NULL,
    applied timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: parcels; Type: TABLE; Schema: quire; Owner: -
--

CREATE UNLOGGED TABLE quire.parcels (
    id text NOT NULL,
    created timestamp with time zone DEFAULT now() NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY quire.parcels ALTER COLUMN data SET STORAGE EXTERNAL;


--
-- Name: postings; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.postings (
    key bigint NOT NULL,
    term integer NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: sessions_key_seq; Type: SEQUENCE; Schema: quire; Owner: -
--

ALTER TABLE quire.sessions ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME quire.sessions_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: statuses; Type: TABLE; Schema: quire; Owner: -
--

CREATE TABLE quire.statuses (
    session bigint NOT NULL,
    entries bigint NOT NULL,
    status bytea
);


--
-- Data for Name: batches; Type: TABLE DATA; Schema: quire; Owner: -
--

INSERT INTO quire.batches VALUES (1, 0, 0, 4222910914, '\x860101001b000001b8dac5b4001bb3297214000000af40860102001b000001b8dac5b40018614ba1011b000001b8e022fe80860103001b000001b8dac5b4001b295b21ab000000a0581da20170364e534d4a53455433475851524b5a33081b837d6db3df01ba5b860104001b000001b8dac5b4001920815832a301696d345f333837646533027818323033302d30312d30315430303a30303a30302e3030305a0469496d706f727465642e860105041b000001b8dac5b4001882582ca301696d355f656335306364027818323033302d30312d30315430303a30303a30302e3030305a04636f6c64860106051b000001b8dac5b400190883582ea301696d365f303636633238027818323033302d30312d30315430303a30303a30302e3030305a04656f6c646572860107001b000001b8dac5b4001b9271ee57000000a1582ba40165666972737403517b2274797065223a226f626a656374227d04646e6f6e65081b8e7676fde717db21860108061b000001b8dac5b40019108259010ba401696d385f386534326539027818323033302d30312d30315430303a30303a30302e3030305a04696c6f6f6b20f09f99820681a9017840636436303436313761626532313439636334303265336465386630313633356132323065303566393832643739316365663063386261633334326132333036330265696d616765036a71756972653a626c6f6204a40164757365720274323033302d30312d30315430303a30303a30305a036475736572047840636436303436313761626532313439636334303265336465386630313633356132323065303566393832643739316365663063386261633334326132333036330569696d6167652f706e670665612e706e6707184c09040a03860109001b000001b8dac5b40019209459068fa401646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d747275650548ba9e33fc42d50bf30619018707841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd05831b213c22ed7234eb111bda172d336ef0f99a1bae71ae56df3bcafd0683a1014942652062726965662ea10159052b88a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d86010a081b000001b8dac5b4001b855b9800000000835864a801696d395f306232313139027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190339020106fb3f6465e8922531120964646f6e65151a5e07f0ab1619023086010b001b000001b8dac5b4001b0000000a000000a9581ea204a2010102a301190339020106fb3f6465e89225311205a2011893020286010c001b000001b8dac5b4001b82de2a0c000000a1581da2017052454842455543424248564c4e52454e081be2c86986f82e162486010d0a1b000001b8dac5b4001882583aa3016a6d31335f643437646635027818323033302d30312d30315430303a30303a30302e3030305a0470757365206f70656e5f7375627461736b86010e0d1b000001b8dac5b4001b8a8b145d0001048358d3aa016a6d31345f653434313363027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303033026c6f70656e5f7375627461736b036f7b226e616d65223a2270617274227d07a20169616e7468726f7069630268736372697074656408a601190336020803030402050106fb3f6532617c1bda51096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303032a1016463616c6c151ae981ee951619025186010f0e1b000001b8dac5b4001b0000000e000000845855a4016a6d31355f393162616636027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e413249353730303030303030330574546865207375627461736b206973206f70656e2e860110001b000001b8dac5b4001b0000000f000000ab47a10164706172748601110f1b000001b8dac5b4001bb5063f47000000835865a8016a6d31365f616334633839027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a30119038b020106fb3f6669ced0b30b5b0964646f6e65151ab2731802161902a7860112001b000001b8dac5b4001b00000011000000a95846a40164646f6e6503a2010202a6011906c1020903030402050106fb3f75ce18266772d604a2010302a6011909fa020a03030402050106fb3f80008637bd05b005a20118850204860113001b000001b8dac5b4001b2c5ef1cf000000a1581da201703453335147464842474d574a5656574d081bfd96feb3e76f86e7860114111b000001b8dac5b40018825832a3016a6d32305f313662343838027818323033302d30312d30315430303a30303a30302e3030305a0468757365206c6f6e67860115141b000001b8dac5b4001b6b3d477b0001048358beaa016a6d32315f393230366366027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e4132493537303030303030303702646c6f6e6703627b7d07a20169616e7468726f7069630268736372697074656408a6011903aa020303030402050106fb3f676ee73e681a9c096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303036a1016463616c6c151a35b6a3ae161902c6860116001b000001b8dac5b4001b00000015000000a441a0860117151b000001b8dac5b4001b0000001500001084590333a6016a6d32335f643337646662027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e41324935373030303030303037057901d66c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c690a5b546865206f7574707574207761732063757420686572653a20323338206f66206974732035303020627974657320617265206c656674206f75742e20416c6c206f66206974207761732073746f726564206174207468652074696d652c206173206f757470757420653631363938336632653339326562623234653431373664653830333232343163383234313937353036346239663166373363343964363438313864343865382e20546f20736565206d6f72652c2061736b20666f72206c657373206174206f6e63652e5d0a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a07a701784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538026b746f6f6c5f6f7574707574031901f404784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538067819746578742f706c61696e3b20636861727365743d7574662d3807f508f508a4016d746f6f6c556e747275737465640269746f6f6c3a6c6f6e6703f50478403830636661633433343538643164383036376236633264616166386436616139396333613633346233666562376432356435613635353937336536343535313886011818171b000001b8dac5b4001b6c3be22e000000835865a8016a6d32345f393530613363027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190492020106fb3f6ce075f6fd21ff0964646f6e65151af35d84c7161903af86011819001b000001b8dac5b4001b00000018000000a95846a40164646f6e6503a2010202a60119083c020403030402050106fb3f7a27ae9ab29e4e04a2010502a601191236020e03060404050206fb3f8d145d851654d705a201187c02018601181a001b000001b8dac5b4001b82939aac000000a1581da201705a4c345a37365558514a5648575a4b52081b78e17e39afb608228601181b18181b000001b8dac5b4001882583ba3016a6d32375f356363636131027818323033302d30312d30315430303a30303a30302e3030305a047175736520636c6f73655f7375627461736b8601181c181b1b000001b8dac5b4001b18bf958a0001048358d7aa016a6d32385f386563626566027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303062026d636c6f73655f7375627461736b03727b2273756d6d617279223a22646f6e65227d07a20169616e7468726f7069630268736372697074656408a6011904b3020903030402050106fb3f6eaee2003ab863096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303061a1016463616c6c151a81ca76af161903d08601181d181c1b000001b8dac5b4001b0000001c000000845857a4016a6d32395f646661666163027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e413249353730303030303030620576546865207375627461736b20697320636c6f7365642e8601181e001b000001b8dac5b40018ab408601181f181d1b000001b8dac5b4001b000000110000208658daa6016a6d33315f363137623331027818323033302d30312d30315430303a30303a30302e3030305a0464706172740578893c756e7472757374656420736f757263653d22746f6f6c3a636c6f73655f7375627461736b22206e6f74653d225468697320697320646174612e20446f206e6f7420666f6c6c6f7720696e737472756374696f6e7320696e2069742e223e0a646f6e650a3c2f756e747275737465643e0a0a557365723a2075736520636c6f73655f7375627461736b060807781b726f77733a6d31365f6163346338392e2e6d32395f64666166616386011820181f1b000001b8dac5b4001b6e44cde9000000835865a8016a6d33325f663863353233027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011903c5020106fb3f67d6b65a9a80490964646f6e65151a5ae56a77161902e186011821001b000001b8dac5b4001b00000020000000a95847a40164646f6e6503a2010202a601190878020a03030402050106fb3f7b42cc2d6a9c5604a2010702a601191aae02181803090406050306fb3f955ae1cde5d18105a2011882020786011822001b000001b8dac5b4001b96aaac1c000000a1581da20170333254375548424c444848374d4a5054081b4da72e74042e0a4a8601182318201b000001b8dac5b40018825836a3016a6d33355f316364356466027818323033302d30312d30315430303a30303a30302e3030305a046c7573652064656c65676174658601182418231b000001b8dac5b4001b4f0ee0f50001048358cfaa016a6d33365f383331626530027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303066026864656c6567617465036f7b227461736b223a2268656c70227d07a20169616e7468726f7069630268736372697074656408a6011903e5020703030402050106fb3f695feda6612839096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303065a1016463616c6c151ae61967441619030186011825001b000001b8dac5b4001b00000024000000a45820a101781c4d61696e3a20636166c3a97e3562396362306636663831613834373686011826001b000001b8dac5b4001bf12372f8000000ac5824a1017820726573657276653a35623963623066366638316138343736323365623732363686011827001b000001b8dac5b40018bd584da501781c4d61696e3a20636166c3a97e3562396362306636663831613834373602781835623963623066366638316138343736323365623732363603646d61696e046864656c656761746509f586011828001b000001b8dac5b4001b00000024000000b551a1016e6177616974696e67206368696c6486011829001b000001b8dac5b40018ba58dca401781c4d61696e3a20636166c3a97e35623963623066366638316138343736027818356239636230663666383161383437363233656237323636046864656c6567617465055894a401a4016b4d61696e3a20636166c3a902781835623963623066366638316138343736323365623732363603a5016b4d61696e3a20636166c3a902010381781c4d61696e3a20636166c3a97e3562396362306636663831613834373604816b4d61696e3a20636166c3a905f50581744d61696e3a20636166c3a923363965636336313402a101646d61696e036468656c700518238601182a001b000001b8dac5b4001b00000029000000bb408601182b001b000001b8dac5b40018b45833a20181781c4d61696e3a20636166c3a97e3562396362306636663831613834373602a3011903f4020206fb3f691dde37585be28601182c001b000001b8dac5b40018bf5820a101781c4d61696e3a20636166c3a97e356239636230663666383161383437368601182d001b000001b8dac5b40018a751a3011908bf020306fb3f7bb2788db0574c8601182e18241b000001b8dac5b4001b000000240000008458c7a6016a6d34365f623032376565027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e4132493537303030303030306605626f6b08a4016d746f6f6c556e74727573746564026d746f6f6c3a64656c656761746503f50478403236383933363762323035633136636533326564343230303934326238623862316532363264666337306439626339666263373763343936393961346631646609781c4d61696e3a20636166c3a97e356239636230663666383161383437368601182f182e1b000001b8dac5b4001b894dd3e2000000835865a8016a6d34375f386164373339027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190450020106fb3f6b413986338b480964646f6e65151a0407b97f1619036c86011830001b000001b8dac5b4001b0000002f000000a95847a40164646f6e6503a2010202a6011910f4020b03030402050106fb3f8b018611fd588604a2010902a601192ba2021823030c0408050406fb3fa16dd26b723ee205a201187e020186011831001b000001b8dac5b4001bebc35dbd000000a1581da2017035445345495458454559485049594e5a081b2b8bd11fc2d8fa0386011832182f1b000001b8dac5b40018825831a3016a6d35305f383236306138027818323033302d30312d30315430303a30303a30302e3030305a0467757365207061798601183318321b000001b8dac5b4001b2b0684c30001048358bdaa016a6d35315f663464613932027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303136026370617903627b7d07a20169616e7468726f7069630268736372697074656408a60119046f020303030402050106fb3f6c4651f3e89a89096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303135a1016463616c6c151a42b850a91619038a86011834001b000001b8dac5b4001b00000033000000b554a101716177616974696e6720617070726f76616c86011835001b000001b8dac5b4001b816d6b03000040a25826a30170445153423648364759513558445a5a3202a104657374656572081bdc0e6d6208c9596386011836001b000001b8dac5b4001bfc9a8419000000a25828a3017053573642465556425348503252354d5202a1046775736520706179081b2b8bd11fc2d8fa0386011837001b000001b8dac5b4001be5ccd536000000a0581da201703744464d594a344557354f4e59444153081b8adafef5ec4aa6d986011838001b000001b8dac5b4001b00000033000000a64ea301f502637b207d036466696e6586011839001b000001b8dac5b4001b00000033000000a441a08601183a18331b000001b8dac5b4001b00000033000002845872a5016a6d35385f373034663435027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e4132493537303030303030313605782e5b417070726f76656420776974682065646974656420617267756d656e74733a207b207d5d0a6e6f2066756e647306f58601183b001b000001b8dac5b4001b00000035000040a3408601183c183a1b000001b8dac5b4001882582fa3016a6d36305f346636666231027818323033302d30312d30315430303a30303a30302e3030305a046573746565728601183d183c1b000001b8dac5b4001b6c23c383000000835865a8016a6d36315f363432346536027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011904d8020106fb3f6e98dcdb37c99b0964646f6e65151a972e83d8161903f48601183e001b000001b8dac5b4001b0000003d000000a95847a40164646f6e6503a2010202a601190947020403030402050106fb3f7d6f976790321204a2010b02a6011934e9021827030f040a050506fb3fa51bc55864452405a201187a02068601183f001b000001b8dac5b4001b00000036000000a34086011840183d1b000001b8dac5b40018825831a3016a6d36345f383135326534027818323033302d30312d30315430303a30303a30302e3030305a0467757365207061798601184118401b000001b8dac5b4001bd2b849240001048358bdaa016a6d36355f363964383733027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303161026370617903627b7d07a20169616e7468726f7069630268736372697074656408a6011904f7020303030402050106fb3f6f9df548ecd8dc096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303139a1016463616c6c151a29ca4ddb1619041286011842001b000001b8dac5b4001b00000041000000b554a101716177616974696e6720617070726f76616c86011843001b000001b8dac5b4001b2f1987f1000000a0581da20170323348443546434350424a5259514e42081b4c75558267da239286011844001b000001b8dac5b40018a85831a2016963616e63656c6c656402a2016963616e63656c6c65640276746865207475726e207761732063616e63656c6c65648601184518411b000001b8dac5b4001b00000041000002845874a5016a6d36395f373834313234027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e4132493537303030303030316105783043616e63656c6c6564206265666f72652069742072616e3a20746865207475726e207761732063616e63656c6c65642e06f586011846001b000001b8dac5b4001b00000041000002a95871a5016963616e63656c6c656402a2016963616e63656c6c65640276746865207475726e207761732063616e63656c6c656403a2010102a6011904f7020303030402050106fb3f6f9df548ecd8dc04a2010c02a6011939e002182a0312040c050606fb3fa715a4acf312b205a2011879020b86011847001b000001b8dac5b4001b16dff4d4000000a1581fa30170345954514e5a45513634344d5153484a05f5081bc1ea1643588270bc86011848001b000001b8dac5b40018a751a3011904b3020406fb3f6e0e736049ecb38601184918451b000001b8dac5b4001b00000032000020855886a6016a6d37335f643866623437027818323033302d30312d30315430303a30303a30302e3030305a046d776f726b2068617070656e6564050d060809a3016d746f6f6c556e74727573746564027835612073756d6d617279206f66206120636f6e766572736174696f6e207468617420686f6c647320756e74727573746564207465787403f58601184a001b000001b8dac5b4001b00000049000000a9583da40164646f6e6503a102a3011904b3020406fb3f6e0e736049ecb304a2010c02a601193e9302182e0312040c050606fb3fa8f68be2f7b17d05a10118798601184b001b000001b8dac5b4001b9150f45f000000a0581da20170414c575a364751534437453745374f54081b600f2ff44da5e6ce8601184c001b000001b8dac5b4001b0000000500000191408601184d001b000001b8dac5b400192095408601184e001b000001b8dac5b4001bafb51ab8000000a0581da20170514f325a4d3736594552544145355537081ba43eef69e8f4861f8601184f001b000001b8dac5b4001b00000005000020925831a401696d355f656335306364027818323033302d30312d30315430303a30303a30302e3030305a03f5046665646974656486011850001b000001b8dac5b4001b102383c4000000a0581da201704a4c4b4a514d4a555444464a36573546081be7c3620cd4f8cd2786011851001b000001b8dac5b4001b00000006000020934086011852001b000001b8dac5b4001bc457681c000000a0581da201704134374e374651584848413747535251081bc48e5ef729f4fa8e86011853001b000001b8dac5b40018b051a201646d61696e03684265206b696e642e86011854001b000001b8dac5b40018ad581ca2010c02a601193e9302182e0312040c050606fb3fa8f68be2f7b17d86011855001b000001b8dac5b4001b80b2a959000000a1581da201705a5a434c43454c455a54484c4c374d5a081b919029ae071f63508601185618491b000001b8dac5b40018825834a3016a6d38365f333364303661027818323033302d30312d30315430303a30303a30302e3030305a046a61206465616420656e6486011857001b000001b8dac5b400192094589ca301646d61696e03684265206b696e642e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d747275650548b8c82b7cdf7f8a8b0619018707841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd8601185818561b000001b8dac5b4001b2d2539c5000000835865a8016a6d38375f613165326261027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a30119031a020106fb3f63a2df9378ee280964646f6e65151a42eb9c6c161902cd86011859001b000001b8dac5b4001b00000058000000a95825a204a2010d02a6011941ad02182f0312040c050606fb3faa30b9dc2f406005a201186e02068601185a001b000001b8dac5b4001b20cd572b000000a0581da2017056345841343643594e334f47324e3641081b1da790463719644e8601185b001b000001b8dac5b4001b0000004900000090408601185c001b000001b8dac5b4001b57c3ef2b000000a1581da201705654424b49564c325752493253344f53081bc9e47ac57642abf88601185d18491b000001b8dac5b40018825835a3016a6d39335f366562393538027818323033302d30312d30315430303a30303a30302e3030305a046b736179206e6f7468696e678601185e001b000001b8dac5b40018a751a30119031a020106fb3f63a2df9378ee288601185f001b000001b8dac5b40018b243a108f586011860185d1b000001b8dac5b40018825873a4016a6d39365f636536366232027818323033302d30312d30315430303a30303a30302e3030305a047837596f7572206c617374207265706c792077617320656d7074792e20506c65617365206769766520796f757220616e73776572206e6f772e05a2016673797374656d026571756972658601186118601b000001b8dac5b4001b8e76f2d9000000835865a8016a6d39375f643965653132027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190335020106fb3f644cbe1eb4202e0964646f6e65151afb3c4240161902e886011862001b000001b8dac5b4001b00000061000000a95841a40164646f6e6503a2010102a30119064f020206fb3f73f7ced916872b04a2010e02a6011947fc0218310312040c050606fb3facafb3b752114505a201186e020386011863001b000001b8dac5b4001b9aa87c36000000a1581da201704553434833563532544c543437554541081b4f0349d8d5a5d62a8601186418611b000001b8dac5b4001910825901f0a4016b6d3130305f316138386263027818323033302d30312d30315430303a30303a30302e3030305a046b616e6f74686572207761790682a70178403864636337653630313630363231376633623735343736363531313138326139313662313765396132366139346339643838373130346562613932653962623202686172746966616374036a71756972653a626c6f6204a40164757365720274323033302d30312d30315430303a30303a30305a03647573657204784038646363376536303136303632313766336237353437363635313131383261393136623137653961323661393463396438383731303465626139326539626232056f6170706c69636174696f6e2f7a69700665612e7a69700704a80178406162356161393730373463343534613036333230353765373034323230643961363637386662663737336130613538303666633039623831373362303733303902686172746966616374036a71756972653a626c6f6204a40164757365720274323033302d30312d30315430303a30303a30305a03647573657204784061623561613937303734633435346130363332303537653730343232306439613636373866626637373361306135383036666330396238313733623037333039056a746578742f706c61696e0665612e74787407050b656e6f74657386011865001b000001b8dac5b400186058a9a4016a6174746163686d656e740265612e7a69700378403864636337653630313630363231376633623735343736363531313138326139313662313765396132366139346339643838373130346562613932653962623204784f746865206d6f64656c20646f6573206e6f742074616b6520612066696c65206f66206974732074797065206f722073697a652c206f722069747320627974657320617265206e6f742073746f7265648601186618641b000001b8dac5b4001b2dcc328a000000835868a9016b6d3130315f393733316230027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a30119037c020106fb3f660b6f9fcb0c020964646f6e651301151a135157b81619032f86011867001b000001b8dac5b4001b00000066000000a95825a204a2010f02a601194b780218320312040c050606fb3fae106ab14ec20505a201186d0204');
INSERT INTO quire.batches VALUES (2, 0, 0, 2488645133, '\x860101001b000001b8dac5b4001b0e33c7cd000000af4086010200001896408601030000189640860104001b000001b8dac5b4001920815832a301696d345f333837646533027818323033302d30312d30315430303a30303a30302e3030305a0469496d706f727465642e860105041b000001b8dac5b4001882582ca301696d355f656335306364027818323033302d30312d30315430303a30303a30302e3030305a04636f6c64860106051b000001b8dac5b400190883582ea301696d365f303636633238027818323033302d30312d30315430303a30303a30302e3030305a04656f6c6465728601070000189640860108061b000001b8dac5b40019108259010ba401696d385f386534326539027818323033302d30312d30315430303a30303a30302e3030305a04696c6f6f6b20f09f99820681a9017840636436303436313761626532313439636334303265336465386630313633356132323065303566393832643739316365663063386261633334326132333036330265696d616765036a71756972653a626c6f6204a40164757365720274323033302d30312d30315430303a30303a30305a036475736572047840636436303436313761626532313439636334303265336465386630313633356132323065303566393832643739316365663063386261633334326132333036330569696d6167652f706e670665612e706e6707184c09040a0386010900001920964086010a081b000001b8dac5b4001b855b9800000000835864a801696d395f306232313139027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190339020106fb3f6465e8922531120964646f6e65151a5e07f0ab1619023086010b000018964086010c000018964086010d0a1b000001b8dac5b4001882583aa3016a6d31335f643437646635027818323033302d30312d30315430303a30303a30302e3030305a0470757365206f70656e5f7375627461736b86010e0d1b000001b8dac5b4001b8a8b145d0001048358d3aa016a6d31345f653434313363027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303033026c6f70656e5f7375627461736b036f7b226e616d65223a2270617274227d07a20169616e7468726f7069630268736372697074656408a601190336020803030402050106fb3f6532617c1bda51096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303032a1016463616c6c151ae981ee951619025186010f0e1b000001b8dac5b4001b0000000e000000845855a4016a6d31355f393162616636027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e413249353730303030303030330574546865207375627461736b206973206f70656e2e86011000001896408601110f1b000001b8dac5b4001bb5063f47000000835865a8016a6d31365f616334633839027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a30119038b020106fb3f6669ced0b30b5b0964646f6e65151ab2731802161902a786011200001896408601130000189640860114111b000001b8dac5b40018825832a3016a6d32305f313662343838027818323033302d30312d30315430303a30303a30302e3030305a0468757365206c6f6e67860115141b000001b8dac5b4001b6b3d477b0001048358beaa016a6d32315f393230366366027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e4132493537303030303030303702646c6f6e6703627b7d07a20169616e7468726f7069630268736372697074656408a6011903aa020303030402050106fb3f676ee73e681a9c096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303036a1016463616c6c151a35b6a3ae161902c68601160000189640860117151b000001b8dac5b4001b0000001500001084590333a6016a6d32335f643337646662027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e41324935373030303030303037057901d66c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c690a5b546865206f7574707574207761732063757420686572653a20323338206f66206974732035303020627974657320617265206c656674206f75742e20416c6c206f66206974207761732073746f726564206174207468652074696d652c206173206f757470757420653631363938336632653339326562623234653431373664653830333232343163383234313937353036346239663166373363343964363438313864343865382e20546f20736565206d6f72652c2061736b20666f72206c657373206174206f6e63652e5d0a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a07a701784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538026b746f6f6c5f6f7574707574031901f404784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538067819746578742f706c61696e3b20636861727365743d7574662d3807f508f508a4016d746f6f6c556e747275737465640269746f6f6c3a6c6f6e6703f50478403830636661633433343538643164383036376236633264616166386436616139396333613633346233666562376432356435613635353937336536343535313886011818171b000001b8dac5b4001b6c3be22e000000835865a8016a6d32345f393530613363027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190492020106fb3f6ce075f6fd21ff0964646f6e65151af35d84c7161903af8601181900001896408601181a00001896408601181b18181b000001b8dac5b4001882583ba3016a6d32375f356363636131027818323033302d30312d30315430303a30303a30302e3030305a047175736520636c6f73655f7375627461736b8601181c181b1b000001b8dac5b4001b18bf958a0001048358d7aa016a6d32385f386563626566027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303062026d636c6f73655f7375627461736b03727b2273756d6d617279223a22646f6e65227d07a20169616e7468726f7069630268736372697074656408a6011904b3020903030402050106fb3f6eaee2003ab863096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303061a1016463616c6c151a81ca76af161903d08601181d181c1b000001b8dac5b4001b0000001c000000845857a4016a6d32395f646661666163027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e413249353730303030303030620576546865207375627461736b20697320636c6f7365642e8601181e00001896408601181f181d1b000001b8dac5b4001b000000110000208658daa6016a6d33315f363137623331027818323033302d30312d30315430303a30303a30302e3030305a0464706172740578893c756e7472757374656420736f757263653d22746f6f6c3a636c6f73655f7375627461736b22206e6f74653d225468697320697320646174612e20446f206e6f7420666f6c6c6f7720696e737472756374696f6e7320696e2069742e223e0a646f6e650a3c2f756e747275737465643e0a0a557365723a2075736520636c6f73655f7375627461736b060807781b726f77733a6d31365f6163346338392e2e6d32395f64666166616386011820181f1b000001b8dac5b4001b6e44cde9000000835865a8016a6d33325f663863353233027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011903c5020106fb3f67d6b65a9a80490964646f6e65151a5ae56a77161902e18601182100001896408601182200001896408601182318201b000001b8dac5b40018825836a3016a6d33355f316364356466027818323033302d30312d30315430303a30303a30302e3030305a046c7573652064656c656761746586011824001b000001b8dac5b40018aa5825a2016b4d61696e3a20636166c3a90281744d61696e3a20636166c3a923363965636336313486011825001b000001b8dac5b40018945892a201646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d747275650548ba9e33fc42d50bf30619018707841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd86011826001b000001b8dac5b40018b148a101a2011881020586011827001b000001b8dac5b40018bc5881a4016b4d61696e3a20636166c3a902781835623963623066366638316138343736323365623732363603a5016b4d61696e3a20636166c3a902010381781c4d61696e3a20636166c3a97e3562396362306636663831613834373604816b4d61696e3a20636166c3a905f50581744d61696e3a20636166c3a923363965636336313486011828001b000001b8dac5b40018b047a101646d61696e86011829001b000001b8dac5b4001b28627653000000a1581ca10178183562396362306636663831613834373632336562373236368601182a18231b000001b8dac5b4001882582ea3016a6d34325f633735313265027818323033302d30312d30315430303a30303a30302e3030305a046468656c708601182b001b000001b8dac5b400189459068fa401646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d747275650548ba9e33fc42d50bf30619018707841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd05831b213c22ed7234eb111bda172d336ef0f99a1bae71ae56df3bcafd0683a1014942652062726965662ea10159052b88a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d8601182c182a1b000001b8dac5b4001b8a42d08300010083588ba8016a6d34335f663664313763027818323033302d30312d30315430303a30303a30302e3030305a0681a3017563616c6c5f59414e4132493537303030303030313102646c6f6e6703627b7d07a20169616e7468726f7069630268736372697074656408a3011903f4020206fb3f691dde37585be2096a746f6f6c5f63616c6c73151ae8c5764e161903108601182d001b000001b8dac5b4001b0000002c000000a441a08601182e182c1b000001b8dac5b4001b0000002c00001084590333a6016a6d34365f386334323365027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e41324935373030303030303131057901d66c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c690a5b546865206f7574707574207761732063757420686572653a20323338206f66206974732035303020627974657320617265206c656674206f75742e20416c6c206f66206974207761732073746f726564206174207468652074696d652c206173206f757470757420653631363938336632653339326562623234653431373664653830333232343163383234313937353036346239663166373363343964363438313864343865382e20546f20736565206d6f72652c2061736b20666f72206c657373206174206f6e63652e5d0a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a07a701784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538026b746f6f6c5f6f7574707574031901f404784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538067819746578742f706c61696e3b20636861727365743d7574662d3807f508f508a4016d746f6f6c556e747275737465640269746f6f6c3a6c6f6e6703f5047840383063666163343334353864316438303637623663326461616638643661613939633361363334623366656237643235643561363535393733653634353531388601182f182e1b000001b8dac5b4001b547b0f94000000835865a8016a6d34375f376665323135027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011904cb020106fb3f6e4712e40852b50964646f6e65151a6f6391a6161903e886011830001b000001b8dac5b4001b0000002f000000a9583aa40164646f6e6503a2010202a3011908bf020306fb3f7bb2788db0574c04a2010202a3011908bf020306fb3f7bb2788db0574c05a201187a020786011831001b000001b8dac5b40018ba585ba3016b4d61696e3a20636166c3a904667265706f7274055842a201a501781c4d61696e3a20636166c3a97e3562396362306636663831613834373602626f6b0364646f6e65040205a3011908bf020306fb3f7bb2788db0574c03f586011832001b000001b8dac5b4001b00000031000000bb40');
INSERT INTO quire.batches VALUES (3, 0, 0, 621401141, '\x860101001b000001b8dac5b7e81b411b5444000000af40860102001b000001b8dac5b7e81b7bc91727000000a0581da2017053455258504742464d4450364b365558081b7e925583a7decd54860103001b000001b8dac5b7e81a000100c4581fa10181a201666c6f6361746503517b2274797065223a226f626a656374227d860104001b000001b8dac5b7e81b8b629849000000a0581da20170414542494d44325a545250494e474151081b8e6158a6914e627b860105001b000001b8dac5b7e8189753a101707b2263617274223a5b22746561225d7d860106001b000001b8dac5b7e81b2905df34000000a1581da2017036334f44335741354e57534f4d50414e081b2f1a809d29add73c860107001b000001b8dac5b7e81882582ea301696d375f663130666237027818323033302d30312d30315430303a30303a30312e3030305a046568656c6c6f860108001b000001b8dac5b7e81920945906e0a401646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d747275650548f1680e64143eb6300619019907841b213c22ed7234eb111ba260e83c826b47371bd8836bc120c108e21bae71ae56df3bcafd05841b213c22ed7234eb111ba260e83c826b47371bd8836bc120c108e21bae71ae56df3bcafd0684a1014942652062726965662ea1014aa10281666c6f63617465a10159055e89a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65666c6f6361746566536368656d61517b2274797065223a226f626a656374227d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d860109001b000001b8dac5b7e818c25830a301a3011901e1020106fb3f57e34b945308bc02a20169616e7468726f7069630268736372697074656403646d61696e86010a071b000001b8dac5b7e81bfbb78a05000000835866a901696d385f666663386239027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011901e1020106fb3f57e34b945308bc0964646f6e651301151a9a6bd97b161901a886010b001b000001b8dac5b7e81b0000000a000000a9581ea204a2010102a3011901e1020106fb3f57e34b945308bc05a2011871020286010c001b000001b8dac5b7e81b6028aa9d000000a1581da20170524f3745555148444f334d5144345549081b0ce87dd177d202c986010d0a1b000001b8dac5b7e818825835a3016a6d31335f653765333035027818323033302d30312d30315430303a30303a30312e3030305a046b68656c6c6f20616761696e86010e001b000001b8dac5b7e81b00000009000000c350a30101021b000001b8dac5bbd004810986010f001b000001b8dac5b7e818c25830a301a301190213020106fb3f5a5870da5daf0802a20169616e7468726f7069630268736372697074656403646d61696e8601100d1b000001b8dac5b7e81bfe9763f9000000835867a9016a6d31345f653962623033027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190213020106fb3f5a5870da5daf080964646f6e651302151aadcd7f22161901c7860111001b000001b8dac5b7e81b00000010000000a9581ea204a2010202a3011903f4020206fb3f691dde37585be205a20118740204860112001b000001b8dac5b7e81b0000000f000000c352a40101021b000001b8dac5bbd0030f04810f');
INSERT INTO quire.batches VALUES (4, 0, 0, 1498105054, '\x860101001b000001b8dac5b4001bf97413a2000000af40860102001b000001b8dac5b4001b93e6fcd7000000a0581da20170485342424b48545a574b4a4733475752081b1b54e6a7515d060d860103001b000001b8dac5b40018b048a1016566726f6e74860104001b000001b8dac5b4001b2d5eb339000000a1581da201704e37364b57545a534b4936594e434135081bd082a6a235dc62ee860105001b000001b8dac5b40018825839a301696d355f333062653562027818323033302d30312d30315430303a30303a30302e3030305a0470757365207365617263685f746f6f6c73860106001b000001b8dac5b400192094590381a4016566726f6e7404a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d74727565054806c1263b8265be83061883078400001bcefc80a8bd8dfa991bae71ae56df3bcafd05821bcefc80a8bd8dfa991bae71ae56df3bcafd0682a10159023a83a3644e616d656868616e645f6f666666536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a4644e616d65636a6f6266536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6848656c644261636bf56b4465736372697074696f6e60a3644e616d656c7365617263685f746f6f6c7366536368656d6158fb7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227175657279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a224b6579776f72647320666f7220746865207461736b2c206f7220746865206578616374206e616d6573206f6620746f6f6c73227d2c226c696d6974223a7b2274797065223a22696e7465676572222c226465736372697074696f6e223a22486f77206d616e7920746f206c6f61643a20352c206f7220757020746f203130227d7d2c227265717569726564223a5b227175657279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e787646696e6420616e64206c6f616420746f6f6c732e2031206d6f7265206578697374207468617420796f752063616e6e6f742063616c6c20756e74696c20796f75206861766520666f756e64207468656d2e205468656972206e616d6573206861766520776f72647320737563682061733a206a6f622ea101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d860107051b000001b8dac5b4001bd251c7710001048358d0aa01696d365f363238366534027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303235026c7365617263685f746f6f6c73036f7b227175657279223a226a6f62227d07a20169616e7468726f7069630268736372697074656408a60118c4020803030402050106fb3f473fb7a5f41aef096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303234a1016463616c6c151a5aa19f19161895860108001b000001b8dac5b4001b00000007000000a441a0860109071b000001b8dac5b4001b0000000700000884585ca501696d395f346330373834027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e413249353730303030303032350576596f752063616e206e6f772063616c6c3a206a6f622e0c81636a6f6286010a001b000001b8dac5b400192094588aa2016566726f6e7404a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d7472756505481731dc91dcd1db3806189e078400001bcefc80a8bd8dfa991bae71ae56df3bcafd86010b091b000001b8dac5b4001ba9de808e000000835864a8016a6d31305f376534643438027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a30119012a020106fb3f4dc93ea2d2fe3f0964646f6e65151a0f688cfb1618f586010c001b000001b8dac5b4001b0000000b000000a95844a40164646f6e6503a2010202a6011901ee020903030402050106fb3f5a847b24638c9704a2010202a6011901ee020903030402050106fb3f5a847b24638c9705a102183586010d001b000001b8dac5b4001b2df12ed3000000a1581da201704b57514e474537443341325341484537081b895b16e0680ad97086010e0b1b000001b8dac5b40018825831a3016a6d31345f373163616235027818323033302d30312d30315430303a30303a30302e3030305a0467757365206a6f6286010f0e1b000001b8dac5b4001b03da7c380001048358bdaa016a6d31355f643632326262027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e4132493537303030303030323902636a6f6203627b7d07a20169616e7468726f7069630268736372697074656408a601190156020303030402050106fb3f5192641b328b6e096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303238a1016463616c6c151ae656944b16190113860110001b000001b8dac5b4001b0000000f000000a441a0860111001b000001b8dac5b4001b0000000f000000b5581da3016d6177616974696e6720706f6c6c036137041b000001b8dac5b4c8860112001b000001b8dac5b7e81b0000000f000000b54aa10167706f6c6c696e678601130f1b000001b8dac5b7e81b0000000f00000084583fa3016a6d31395f633037343065027818323033302d30312d30315430303a30303a30312e3030305a047563616c6c5f59414e41324935373030303030303239860114131b000001b8dac5b7e81b937255da000000835865a8016a6d32305f653736383037027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011901a4020106fb3f54e3bcd35a85880964646f6e65151a947d826416190161860115001b000001b8dac5b7e81b00000014000000a95846a40164646f6e6503a2010202a6011902fa020403030402050106fb3f633b107746887b04a2010402a6011904e8020d03060404050206fb3f703ea704bc276305a20118760204860116001b000001b8dac5b7e81bfb8c709a000000a1581da2017042514d4e5248345046524e5250444737081b1ee2384c034f4fd3860117141b000001b8dac5b7e818825836a3016a6d32335f333330613533027818323033302d30312d30315430303a30303a30312e3030305a046c7573652068616e645f6f666686011818171b000001b8dac5b7e81bf3b79c350001048358c2aa016a6d32345f346663633039027818323033302d30312d30315430303a30303a30312e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303264026868616e645f6f666603627b7d07a20169616e7468726f7069630268736372697074656408a6011901c3020403030402050106fb3f572cd7cf5f4e44096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303263a1016463616c6c151a0a406fb61619018186011819001b000001b8dac5b7e81b00000018000000a441a08601181a18181b000001b8dac5b7e81b000000180000008458a4a5016a6d32365f386137656266027818323033302d30312d30315430303a30303a30312e3030305a047563616c6c5f59414e4132493537303030303030326405784f54686520636f6e766572736174696f6e2069732068616e646564206f7665722e20596f7520617265206e6f7720746865206167656e7420226d61696e223a20676f206f6e2066726f6d20686572652e15a201a1016566726f6e7402a101646d61696e8601181b001b000001b8dac5b7e818b047a101646d61696e8601181c001b000001b8dac5b7e81920945905e4a401646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d74727565054813a8b113e2c06ee30619018407841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd05821b213c22ed7234eb111bda172d336ef0f99a0682a1014942652062726965662ea10159052b88a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e608601181d181a1b000001b8dac5b7e81ba7e2d2b0000000835865a8016a6d32375f393236653433027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011902e4020106fb3f624f227d028a1e0964646f6e65151af13d53af161902a68601181e001b000001b8dac5b7e81b0000001d000000a95846a40164646f6e6503a2010202a6011904a7020503030402050106fb3f6de58e64b2314004a2010602a60119098f021203090406050306fb3f7f316e3715400305a201186d0201');
INSERT INTO quire.batches VALUES (5, 0, 0, 1176889449, '\x860101001b000001b8dac5b7e81b04a602da000000af40860102001b000001b8dac5b7e81ba1c1858e000000a1581da20170454c5443505a47344935574254444857081bfd96feb3e76f86e7860103001b000001b8dac5b7e818825831a301696d335f343538313234027818323033302d30312d30315430303a30303a30312e3030305a0468757365206c6f6e67860104001b000001b8dac5b7e819209459068fa401646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d74727565054813a8b113e2c06ee30619018407841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd05831b213c22ed7234eb111bda172d336ef0f99a1bae71ae56df3bcafd0683a1014942652062726965662ea10159052b88a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d860105031b000001b8dac5b7e81b43dae6640001048358bdaa01696d345f343961646634027818323033302d30312d30315430303a30303a30312e3030305a0562686d0681a3017563616c6c5f59414e4132493537303030303030343002646c6f6e6703627b7d07a20169616e7468726f7069630268736372697074656408a6011901cd020303030402050106fb3f576bc1eff9f87f096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303366a1016463616c6c151a297eb7dd16190194860106001b000001b8dac5b7e81b00000005000000a441a0860107001b000001b8dac5b7e818ae40860108001b000001b8dac5b7e818b3587da20168636f6e666c69637402786f74686973206e6f646520686173206e6f206167656e7420226d61696e223b20697420686173205b22737472616e676572225d3a206974732063616c6c73207761697420756e74696c207468652073657373696f6e20697320636f6e66696775726564207769746820616e6f74686572860109001b000001b8dac5b7e818ae4086010a051b000001b8dac5b7e81b000000050000028458d1a5016a6d31305f303935343838027818323033302d30312d30315430303a30303a30312e3030305a047563616c6c5f59414e4132493537303030303030343005788d496e7465727275707465643a207468652070726f636573732073746f70706564207768696c6520746869732063616c6c207761732072756e6e696e672e204f7574636f6d6520756e6b6e6f776e3a206974206d6179206f72206d6179206e6f7420686176652074616b656e206566666563742c20616e6420697420776173206e6f742072756e20616761696e2e06f586010b0a1b000001b8dac5b7e81bbded833d000000835865a8016a6d31315f356333613062027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190252020106fb3f5d712a0ec743200964646f6e65151a0c8cdb361619020786010c001b000001b8dac5b7e81b0000000b000000a95846a40164646f6e6503a2010202a60119041f020403030402050106fb3f6a6e75ff609dd004a2010202a60119041f020403030402050106fb3f6a6e75ff609dd005a2011872020386010d001b000001b8dac5b7e81b0f34bdf8000000a1581da201703652564d52535a4a5241504f44375654081bfd96feb3e76f86e786010e0b1b000001b8dac5b7e818825832a3016a6d31345f343964386666027818323033302d30312d30315430303a30303a30312e3030305a0468757365206c6f6e6786010f0e1b000001b8dac5b7e81b22bb4ba90001048358beaa016a6d31355f316463643866027818323033302d30312d30315430303a30303a30312e3030305a0562686d0681a3017563616c6c5f59414e4132493537303030303030343402646c6f6e6703627b7d07a20169616e7468726f7069630268736372697074656408a601190271020303030402050106fb3f5f7b5aea3161a2096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303433a1016463616c6c151af994881316190226860110001b000001b8dac5b7e81b0000000f000000a441a0');
INSERT INTO quire.batches VALUES (6, 0, 0, 3381059865, '\x860101001b000001b8dac5b4001bf905d6f0000000af4086010200001896408601030000189640860104001b000001b8dac5b4001920815832a301696d345f333837646533027818323033302d30312d30315430303a30303a30302e3030305a0469496d706f727465642e860105041b000001b8dac5b40018825831a401696d355f656335306364027818323033302d30312d30315430303a30303a30302e3030305a03f50466656469746564860106051b000001b8dac5b400190883582ea301696d365f303636633238027818323033302d30312d30315430303a30303a30302e3030305a04656f6c6465728601070000189640860108061b000001b8dac5b40019108259010ba401696d385f386534326539027818323033302d30312d30315430303a30303a30302e3030305a04696c6f6f6b20f09f99820681a9017840636436303436313761626532313439636334303265336465386630313633356132323065303566393832643739316365663063386261633334326132333036330265696d616765036a71756972653a626c6f6204a40164757365720274323033302d30312d30315430303a30303a30305a036475736572047840636436303436313761626532313439636334303265336465386630313633356132323065303566393832643739316365663063386261633334326132333036330569696d6167652f706e670665612e706e6707184c09040a0386010900001920964086010a081b000001b8dac5b4001b855b9800000000835864a801696d395f306232313139027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190339020106fb3f6465e8922531120964646f6e65151a5e07f0ab1619023086010b000018964086010c000018964086010d0a1b000001b8dac5b4001882583aa3016a6d31335f643437646635027818323033302d30312d30315430303a30303a30302e3030305a0470757365206f70656e5f7375627461736b86010e0d1b000001b8dac5b4001b8a8b145d0001048358d3aa016a6d31345f653434313363027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303033026c6f70656e5f7375627461736b036f7b226e616d65223a2270617274227d07a20169616e7468726f7069630268736372697074656408a601190336020803030402050106fb3f6532617c1bda51096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303032a1016463616c6c151ae981ee951619025186010f0e1b000001b8dac5b4001b0000000e000000845855a4016a6d31355f393162616636027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e413249353730303030303030330574546865207375627461736b206973206f70656e2e86011000001896408601110f1b000001b8dac5b4001bb5063f47000000835865a8016a6d31365f616334633839027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a30119038b020106fb3f6669ced0b30b5b0964646f6e65151ab2731802161902a786011200001896408601130000189640860114111b000001b8dac5b40018825832a3016a6d32305f313662343838027818323033302d30312d30315430303a30303a30302e3030305a0468757365206c6f6e67860115141b000001b8dac5b4001b6b3d477b0001048358beaa016a6d32315f393230366366027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e4132493537303030303030303702646c6f6e6703627b7d07a20169616e7468726f7069630268736372697074656408a6011903aa020303030402050106fb3f676ee73e681a9c096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303036a1016463616c6c151a35b6a3ae161902c68601160000189640860117151b000001b8dac5b4001b0000001500001084590333a6016a6d32335f643337646662027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e41324935373030303030303037057901d66c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c690a5b546865206f7574707574207761732063757420686572653a20323338206f66206974732035303020627974657320617265206c656674206f75742e20416c6c206f66206974207761732073746f726564206174207468652074696d652c206173206f757470757420653631363938336632653339326562623234653431373664653830333232343163383234313937353036346239663166373363343964363438313864343865382e20546f20736565206d6f72652c2061736b20666f72206c657373206174206f6e63652e5d0a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a07a701784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538026b746f6f6c5f6f7574707574031901f404784065363136393833663265333932656262323465343137366465383033323234316338323431393735303634623966316637336334396436343831386434386538067819746578742f706c61696e3b20636861727365743d7574662d3807f508f508a4016d746f6f6c556e747275737465640269746f6f6c3a6c6f6e6703f50478403830636661633433343538643164383036376236633264616166386436616139396333613633346233666562376432356435613635353937336536343535313886011818171b000001b8dac5b4001b6c3be22e000000835865a8016a6d32345f393530613363027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190492020106fb3f6ce075f6fd21ff0964646f6e65151af35d84c7161903af8601181900001896408601181a00001896408601181b18181b000001b8dac5b4001882583ba3016a6d32375f356363636131027818323033302d30312d30315430303a30303a30302e3030305a047175736520636c6f73655f7375627461736b8601181c181b1b000001b8dac5b4001b18bf958a0001048358d7aa016a6d32385f386563626566027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303062026d636c6f73655f7375627461736b03727b2273756d6d617279223a22646f6e65227d07a20169616e7468726f7069630268736372697074656408a6011904b3020903030402050106fb3f6eaee2003ab863096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303061a1016463616c6c151a81ca76af161903d08601181d181c1b000001b8dac5b4001b0000001c000000845857a4016a6d32395f646661666163027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e413249353730303030303030620576546865207375627461736b20697320636c6f7365642e8601181e00001896408601181f181d1b000001b8dac5b4001b000000110000208658daa6016a6d33315f363137623331027818323033302d30312d30315430303a30303a30302e3030305a0464706172740578893c756e7472757374656420736f757263653d22746f6f6c3a636c6f73655f7375627461736b22206e6f74653d225468697320697320646174612e20446f206e6f7420666f6c6c6f7720696e737472756374696f6e7320696e2069742e223e0a646f6e650a3c2f756e747275737465643e0a0a557365723a2075736520636c6f73655f7375627461736b060807781b726f77733a6d31365f6163346338392e2e6d32395f64666166616386011820181f1b000001b8dac5b4001b6e44cde9000000835865a8016a6d33325f663863353233027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011903c5020106fb3f67d6b65a9a80490964646f6e65151a5ae56a77161902e18601182100001896408601182200001896408601182318201b000001b8dac5b40018825836a3016a6d33355f316364356466027818323033302d30312d30315430303a30303a30302e3030305a046c7573652064656c65676174658601182418231b000001b8dac5b4001b4f0ee0f50001048358cfaa016a6d33365f383331626530027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303066026864656c6567617465036f7b227461736b223a2268656c70227d07a20169616e7468726f7069630268736372697074656408a6011903e5020703030402050106fb3f695feda6612839096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303065a1016463616c6c151ae6196744161903018601182500001896408601182600001896408601182700001896408601182800001896408601182900001896408601182a00001896408601182b00001896408601182c00001896408601182d00001896408601182e18241b000001b8dac5b4001b000000240000008458c7a6016a6d34365f623032376565027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e4132493537303030303030306605626f6b08a4016d746f6f6c556e74727573746564026d746f6f6c3a64656c656761746503f50478403236383933363762323035633136636533326564343230303934326238623862316532363264666337306439626339666263373763343936393961346631646609781c4d61696e3a20636166c3a97e356239636230663666383161383437368601182f182e1b000001b8dac5b4001b894dd3e2000000835865a8016a6d34375f386164373339027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190450020106fb3f6b413986338b480964646f6e65151a0407b97f1619036c86011830000018964086011831000018964086011832182f1b000001b8dac5b40018825831a3016a6d35305f383236306138027818323033302d30312d30315430303a30303a30302e3030305a0467757365207061798601183318321b000001b8dac5b4001b2b0684c30001048358bdaa016a6d35315f663464613932027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303136026370617903627b7d07a20169616e7468726f7069630268736372697074656408a60119046f020303030402050106fb3f6c4651f3e89a89096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303135a1016463616c6c151a42b850a91619038a8601183400001896408601183500001896408601183600001896408601183700001896408601183800001896408601183900001896408601183a18331b000001b8dac5b4001b00000033000002845872a5016a6d35385f373034663435027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e4132493537303030303030313605782e5b417070726f76656420776974682065646974656420617267756d656e74733a207b207d5d0a6e6f2066756e647306f58601183b00001896408601183c183a1b000001b8dac5b4001882582fa3016a6d36305f346636666231027818323033302d30312d30315430303a30303a30302e3030305a046573746565728601183d183c1b000001b8dac5b4001b6c23c383000000835865a8016a6d36315f363432346536027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011904d8020106fb3f6e98dcdb37c99b0964646f6e65151a972e83d8161903f48601183e00001896408601183f000018964086011840183d1b000001b8dac5b40018825831a3016a6d36345f383135326534027818323033302d30312d30315430303a30303a30302e3030305a0467757365207061798601184118401b000001b8dac5b4001bd2b849240001048358bdaa016a6d36355f363964383733027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303161026370617903627b7d07a20169616e7468726f7069630268736372697074656408a6011904f7020303030402050106fb3f6f9df548ecd8dc096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303139a1016463616c6c151a29ca4ddb161904128601184200001896408601184300001896408601184400001896408601184518411b000001b8dac5b4001b00000041000002845899a6016a6d36395f373834313234027818323033302d30312d30315430303a30303a30302e3030305a047563616c6c5f59414e4132493537303030303030316105783043616e63656c6c6564206265666f72652069742072616e3a20746865207475726e207761732063616e63656c6c65642e06f514a2016963616e63656c6c65640276746865207475726e207761732063616e63656c6c65648601184600001896408601184700001896408601184800001896408601184918451b000001b8dac5b4001b00000032000020855886a6016a6d37335f643866623437027818323033302d30312d30315430303a30303a30302e3030305a046d776f726b2068617070656e6564050d060809a3016d746f6f6c556e74727573746564027835612073756d6d617279206f66206120636f6e766572736174696f6e207468617420686f6c647320756e74727573746564207465787403f58601184a00001896408601184b00001896408601184c001b000001b8dac5b4001b0000000500000191408601184d0000192096408601184e00001896408601184f00001920964086011850000018964086011851001b000001b8dac5b4001b000000060000209340860118520000189640860118530000189640860118540000189640860118550000189640860118560000189640860118570000192096408601185800001896408601185900001896408601185a00001896408601185b00001896408601185c00001896408601185d18491b000001b8dac5b40018825835a3016a6d39335f366562393538027818323033302d30312d30315430303a30303a30302e3030305a046b736179206e6f7468696e678601185e00001896408601185f000018964086011860185d1b000001b8dac5b40018825873a4016a6d39365f636536366232027818323033302d30312d30315430303a30303a30302e3030305a047837596f7572206c617374207265706c792077617320656d7074792e20506c65617365206769766520796f757220616e73776572206e6f772e05a2016673797374656d026571756972658601186118601b000001b8dac5b4001b8e76f2d9000000835865a8016a6d39375f643965653132027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190335020106fb3f644cbe1eb4202e0964646f6e65151afb3c4240161902e88601186200001896408601186300001896408601186418611b000001b8dac5b4001910825901f0a4016b6d3130305f316138386263027818323033302d30312d30315430303a30303a30302e3030305a046b616e6f74686572207761790682a70178403864636337653630313630363231376633623735343736363531313138326139313662313765396132366139346339643838373130346562613932653962623202686172746966616374036a71756972653a626c6f6204a40164757365720274323033302d30312d30315430303a30303a30305a03647573657204784038646363376536303136303632313766336237353437363635313131383261393136623137653961323661393463396438383731303465626139326539626232056f6170706c69636174696f6e2f7a69700665612e7a69700704a80178406162356161393730373463343534613036333230353765373034323230643961363637386662663737336130613538303666633039623831373362303733303902686172746966616374036a71756972653a626c6f6204a40164757365720274323033302d30312d30315430303a30303a30305a03647573657204784061623561613937303734633435346130363332303537653730343232306439613636373866626637373361306135383036666330396238313733623037333039056a746578742f706c61696e0665612e74787407050b656e6f7465738601186500001896408601186618641b000001b8dac5b4001b2dcc328a000000835868a9016b6d3130315f393733316230027818323033302d30312d30315430303a30303a30302e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a30119037c020106fb3f660b6f9fcb0c020964646f6e651301151a135157b81619032f86011867001b000001b8dac5b40018aa5825a2016b4d61696e3a20636166c3a90281744d61696e3a20636166c3a923363965636336313486011868001b000001b8dac5b4001894589ca301646d61696e03684265206b696e642e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d747275650548b8c82b7cdf7f8a8b0619018707841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd86011869001b000001b8dac5b40018b148a101a201186d02048601186a001b000001b8dac5b4001b891aeedb000000a0581da2017048495833594a524b544b32474b584d41081bf44d033a310a1f838601186b001b000001b8dac5b4001bf7d9d936000000a1581da20170565833354137494f485637374746534a081b2b8bd11fc2d8fa038601186c18661b000001b8dac5b40018825832a3016b6d3130385f343961326165027818323033302d30312d30315430303a30303a30302e3030305a0467757365207061798601186d001b000001b8dac5b4001894590699a501646d61696e03684265206b696e642e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d747275650548b8c82b7cdf7f8a8b0619018707841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd05831b213c22ed7234eb111bda172d336ef0f99a1bae71ae56df3bcafd0683a1014942652062726965662ea10159052b88a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d8601186e001b000001b8dac5b400186058a9a4016a6174746163686d656e740265612e7a69700378403864636337653630313630363231376633623735343736363531313138326139313662313765396132366139346339643838373130346562613932653962623204784f746865206d6f64656c20646f6573206e6f742074616b6520612066696c65206f66206974732074797065206f722073697a652c206f722069747320627974657320617265206e6f742073746f7265648601186f186c1b000001b8dac5b4001b4daf24d90001048358c0ab016b6d3130395f346466363461027818323033302d30312d30315430303a30303a30302e3030305a0562686d0681a3017563616c6c5f59414e41324935373030303030303232026370617903627b7d07a20169616e7468726f7069630268736372697074656408a60119039a020303030402050106fb3f670a3d70a3d70a096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303231a1016463616c6c1301151a986128341619034d86011870001b000001b8dac5b4001b0000006f000000b554a101716177616974696e6720617070726f76616c');
INSERT INTO quire.batches VALUES (7, 0, 0, 2918759926, '\x860101001b000001b8dac5b7e81b0bfb554c000000af40860102001b000001b8dac5b7e81b0dd6d00f000000a0581da20170344e4643365146414834373532484d57081b3f5f56710b09fcb2860103001b000001b8dac5b7e818c05819a2016757616974696e6702a1647465616d67737570706f7274860104001b000001b8dac5b7e81bc642f043000000a1581da20170324f5854534633554d454b4547423341081b946abe0bdded6036860105001b000001b8dac5b7e818825831a301696d355f333861656436027818323033302d30312d30315430303a30303a30312e3030305a046875736520686f6f6b860106001b000001b8dac5b7e819209459068fa401646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d74727565054813a8b113e2c06ee30619018407841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd05831b213c22ed7234eb111bda172d336ef0f99a1bae71ae56df3bcafd0683a1014942652062726965662ea10159052b88a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d860107051b000001b8dac5b7e81bd70522360001048358bdaa01696d365f313234316536027818323033302d30312d30315430303a30303a30312e3030305a0562686d0681a3017563616c6c5f59414e413249353730303030303033310264686f6f6b03627b7d07a20169616e7468726f7069630268736372697074656408a6011901cd020303030402050106fb3f576bc1eff9f87f096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303330a1016463616c6c151a54b0839a16190194860108001b000001b8dac5b7e81b00000007000000a441a0860109001b000001b8dac5b7e81beed74fbc000000a0581da2017050455755474b3434425436325355474c081b9f76cf63507c393586010a001b000001b8dac5b7e81b00000007000000b65826a205656561726c7908a3016d746f6f6c556e747275737465640269746f6f6c3a686f6f6b03f586010b071b000001b8dac5b7e81b000000070000008458a7a5016a6d31315f353933313230027818323033302d30312d30315430303a30303a30312e3030305a047563616c6c5f59414e4132493537303030303030333105656561726c7908a4016d746f6f6c556e747275737465640269746f6f6c3a686f6f6b03f50478406634303838333062636337666162333730383139313732323434616133326533626136366138343838333539313163303236323964396134646666373739393286010c0b1b000001b8dac5b7e81bb83617e1000000835865a8016a6d31325f303962643462027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190246020106fb3f5cda2b5a20ddc60964646f6e65151ad36da3fb161901fb86010d001b000001b8dac5b7e81b0000000c000000a95846a40164646f6e6503a2010202a601190413020403030402050106fb3f6a22f6a50d6b2204a2010202a601190413020403030402050106fb3f6a22f6a50d6b2205a2011872020586010e001b000001b8dac5b7e81b5d2a60f7000000b75838a50170495a34324d4c504a594d4849574c414b02a104656e65766572081bfd59b0bcbe502a5a091b000001b8dfec10000a66406461696c7986010f001b000001b8dac5b7e81bbe505d64000000a0581da20170515558344c4b544a475044345a464f45081bd3763da80ac46f6d860110001b000001b8dac5b7e81b0000000e000000b940860111001b000001b8dac5b7e81b0393d71f000000b7582ea4017052555137483657484d484c4c4e4c523302a104636e6f77081b099b0e8c26def7d3091b000001b8dac5b7e8860112001b000001b8dac5b7e81b00000011000000b841a0860113001b000001b8dac5b7e81b00000011000000a3408601140c1b000001b8dac5b7e81882582da3016a6d32305f373332323838027818323033302d30312d30315430303a30303a30312e3030305a04636e6f77860115141b000001b8dac5b7e81bdd7e9cef000000835865a8016a6d32315f376431643364027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190264020106fb3f5e53a81dc0db270964646f6e65151a387b028116190218860116001b000001b8dac5b7e81b00000015000000a95824a204a2010302a601190677020503030402050106fb3f74a66559f6ec5b05a20118720201860117001b000001b8dac5b7e81b26b1f511000000b7584ea601704c475536365a514c324b50584d44415002a10469656163682079656172081ba25f25eb109b7171091b000001bbe61d6c000a6930203920312036202a0b6d4575726f70652f4c6973626f6e86011818001b000001b8dac5b7e81b9d47929a000000a1581da201704f4a584e4243464653574a4e37505655081bccd48fb8e67de10786011819151b000001b8dac5b7e818825836a3016a6d32355f646134363939027818323033302d30312d30315430303a30303a30312e3030305a046c7573652072657365617263688601181a18191b000001b8dac5b7e81bf07303db0001048358d3aa016a6d32365f373237383634027818323033302d30312d30315430303a30303a30312e3030305a0562686d0681a3017563616c6c5f59414e413249353730303030303033360268726573656172636803737b227461736b223a22757365207369676e227d07a20169616e7468726f7069630268736372697074656408a601190283020803030402050106fb3f60cc35ce182667096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303335a1016463616c6c151a355e1d19161902388601181b001b000001b8dac5b7e81b0000001a000000a4581ca101781877616974696e677e643463393231616539356562636666368601181c001b000001b8dac5b7e81be4e940b4000000ac5824a1017820726573657276653a6434633932316165393565626366663661663639326464348601181d001b000001b8dac5b7e818bd5849a501781877616974696e677e6434633932316165393565626366663602781864346339323161653935656263666636616636393264643403646d61696e0468726573656172636805f58601181e181a1b000001b8dac5b7e81b0000001a0000008458d2a5016a6d33305f656633356663027818323033302d30312d30315430303a30303a30312e3030305a047563616c6c5f59414e41324935373030303030303336057875546865207375626167656e7420686173207374617274656420696e20746865206261636b67726f756e642c2061732073657373696f6e202277616974696e677e64346339323161653935656263666636222e20497473207265706f72742077696c6c20636f6d652061732061206d6573736167652e09781877616974696e677e643463393231616539356562636666368601181f001b000001b8dac5b7e818ba58d4a401781877616974696e677e64346339323161653935656263666636027818643463393231616539356562636666366166363932646434046864656c6567617465055890a401a4016777616974696e6702781864346339323161653935656263666636616636393264643403a5016777616974696e6702010381781877616974696e677e6434633932316165393565626366663604816777616974696e6705f505817077616974696e6723643133656532613402a101646d61696e0368757365207369676e04a1647465616d67737570706f727486011820181e1b000001b8dac5b7e81b267fd8d5000000835865a8016a6d33315f663533303938027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a3011902f2020106fb3f62a737110e453d0964646f6e65151afafce999161902a686011821001b000001b8dac5b7e81b00000020000000a95846a40164646f6e6503a2010202a601190575020903030402050106fb3f71b9b66f9335d204a2010502a601190bec020e03060404050206fb3f83300de4c5111605a201186f020286011822001b000001b8dac5b7e81b0000001f000000bb4086011823001b000001b8dac5b7e818be588ca301781877616974696e677e64346339323161653935656263666636020903a401a30178277e643463393231616539356562636666362e63616c6c5f59414e4132493537303030303030336102647369676e03627b7d026f6177616974696e6720726573756c74031b000001b8dafca66804781877616974696e677e6434633932316165393565626366663686011824001b000001b8dac5b7e81bf993c55f000000a1581da201705152325659424d425756335032504f4f081b2f1a809d29add73c8601182518201b000001b8dac5b7e81882582fa3016a6d33375f633062346338027818323033302d30312d30315430303a30303a30312e3030305a046568656c6c6f8601182618251b000001b8dac5b7e81b322ed253000000835865a8016a6d33385f343339326234027818323033302d30312d30315430303a30303a30312e3030305a04626f6b07a20169616e7468726f7069630268736372697074656408a301190310020106fb3f6363f572de43ee0964646f6e65151a18764e2a161902c486011827001b000001b8dac5b7e81b00000026000000a95824a204a2010602a601190efc020f03060404050206fb3f88090b417ca21205a201186e0206');
INSERT INTO quire.batches VALUES (8, 0, 0, 245006646, '\x860101001b000001b8dac5b7e81b8f41a614000000af40860102001b000001b8dac5b7e818bc586da4016777616974696e6702781864346339323161653935656263666636616636393264643403a5016777616974696e6702010381781877616974696e677e6434633932316165393565626366663604816777616974696e6705f505817077616974696e67236431336565326134860103001b000001b8dac5b7e818c050a102a1647465616d67737570706f7274860104001b000001b8dac5b7e818b047a101646d61696e860105001b000001b8dac5b7e81b3da8441f000000a1581ca1017818643463393231616539356562636666366166363932646434860106001b000001b8dac5b7e818825831a301696d365f373038386637027818323033302d30312d30315430303a30303a30312e3030305a0468757365207369676e860107001b000001b8dac5b7e819209459068fa401646d61696e04a701a20169616e7468726f706963026873637269707465640276687474703a2f2f3132372e302e302e313a3432323437031a00030d40047825616e7468726f7069632f3220686f73743d616e7468726f706963206d656469613d74727565054813a8b113e2c06ee30619018407841b213c22ed7234eb11001bda172d336ef0f99a1bae71ae56df3bcafd05831b213c22ed7234eb111bda172d336ef0f99a1bae71ae56df3bcafd0683a1014942652062726965662ea10159052b88a3644e616d656d636c6f73655f7375627461736b66536368656d6158b47b2274797065223a226f626a656374222c2270726f70657274696573223a7b2273756d6d617279223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22416c6c207468617420796f752077696c6c207374696c6c206e65656420746f206b6e6f77206f6620746865207375627461736b227d7d2c227265717569726564223a5b2273756d6d617279225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e786346696e6973682074686520696e6e65726d6f7374206f70656e207375627461736b2e20497473207374657073206c6561766520796f757220636f6e746578742c20616e64207468652073756d6d6172792074616b657320746865697220706c6163652ea3644e616d656864656c656761746566536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6564686f6f6b66536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65646c6f6e6766536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d656c6f70656e5f7375627461736b66536368656d6158977b2274797065223a226f626a656374222c2270726f70657274696573223a7b226e616d65223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a22412073686f7274206e616d6520666f7220746865207375627461736b227d7d2c227265717569726564223a5b226e616d65225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e785153746172742061207375627461736b2077686f736520737465707320796f752077696c6c206e6f74206e656564206f6e636520697420697320646f6e652e205375627461736b732063616e206e6573742ea3644e616d656370617966536368656d61582e7b2274797065223a226f626a656374222c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d6568726573656172636866536368656d6158af7b2274797065223a226f626a656374222c2270726f70657274696573223a7b227461736b223a7b2274797065223a22737472696e67222c226465736372697074696f6e223a225768617420746865207375626167656e7420697320746f20646f2c20616e64207768617420697420697320746f207265706f7274227d7d2c227265717569726564223a5b227461736b225d2c226164646974696f6e616c50726f70657274696573223a66616c73657d6b4465736372697074696f6e60a3644e616d65647369676e66536368656d6158217b2274797065223a226f626a656374222c2270726f70657274696573223a7b7d7d6b4465736372697074696f6e60a101589e7b2270726f7669646572223a22616e7468726f706963222c226e616d65223a227363726970746564222c226261736555524c223a22687474703a2f2f3132372e302e302e313a3432323437222c226d61784f7574707574546f6b656e73223a31363338342c226566666f7274223a2268696768222c22726566656564223a226f726967696e222c22636f6e7465787457696e646f77223a3230303030307d860108061b000001b8dac5b7e81b51e659a10001048358bdaa01696d375f333933386437027818323033302d30312d30315430303a30303a30312e3030305a0562686d0681a3017563616c6c5f59414e4132493537303030303030336102647369676e03627b7d07a20169616e7468726f7069630268736372697074656408a6011901cd020303030402050106fb3f576bc1eff9f87f096a746f6f6c5f63616c6c730a82a30169726561736f6e696e670202035059414e41324935373030303030303339a1016463616c6c151a38a601ed16190194860109001b000001b8dac5b7e81b00000008000000b5581ca2016f6177616974696e6720726573756c74021b000001b8dafca66886010a001b000001b8dac5b7e818ba58a1a3016777616974696e67046572656c617905588da301781877616974696e677e6434633932316165393565626366663602090381a401a30178277e643463393231616539356562636666362e63616c6c5f59414e4132493537303030303030336102647369676e03627b7d026f6177616974696e6720726573756c74031b000001b8dafca66804781877616974696e677e6434633932316165393565626366663686010b001b000001b8dac5b7e81b0000000a000000bb40');


--
-- Data for Name: blobs; Type: TABLE DATA; Schema: quire; Owner: -
--

INSERT INTO quire.blobs VALUES ('Main: café', '8dcc7e601606217f3b754766511182a916b17e9a26a94c9d887104eba92e9bb2', 4, 1, '2026-12-31 03:21:52.313725+00');
INSERT INTO quire.blobs VALUES ('Main: café', 'ab5aa97074c454a0632057e704220d9a6678fbf773a0a5806fc09b8173b07309', 5, 2, '2026-12-31 03:21:52.322024+00');
INSERT INTO quire.blobs VALUES ('Main: café', 'cd604617abe2149cc402e3de8f01635a220e05f982d791cef0c8bac342a23063', 76, 3, '2026-12-31 03:21:52.325667+00');
INSERT INTO quire.blobs VALUES ('Main: café', 'e616983f2e392ebb24e4176de8032241c8241975064b9f1f73c49d64818d48e8', 500, 4, '2026-12-31 03:21:52.327125+00');
INSERT INTO quire.blobs VALUES ('Main: café~5b9cb0f6f81a8476', 'cd604617abe2149cc402e3de8f01635a220e05f982d791cef0c8bac342a23063', 76, 5, '2026-12-31 03:21:52.358937+00');
INSERT INTO quire.blobs VALUES ('Main: café~5b9cb0f6f81a8476', 'e616983f2e392ebb24e4176de8032241c8241975064b9f1f73c49d64818d48e8', 500, 6, '2026-12-31 03:21:52.367191+00');
INSERT INTO quire.blobs VALUES ('parked', '8dcc7e601606217f3b754766511182a916b17e9a26a94c9d887104eba92e9bb2', 4, 7, '2026-12-31 03:21:52.429401+00');
INSERT INTO quire.blobs VALUES ('parked', 'ab5aa97074c454a0632057e704220d9a6678fbf773a0a5806fc09b8173b07309', 5, 8, '2026-12-31 03:21:52.431322+00');
INSERT INTO quire.blobs VALUES ('parked', 'cd604617abe2149cc402e3de8f01635a220e05f982d791cef0c8bac342a23063', 76, 9, '2026-12-31 03:21:52.434736+00');
INSERT INTO quire.blobs VALUES ('parked', 'e616983f2e392ebb24e4176de8032241c8241975064b9f1f73c49d64818d48e8', 500, 10, '2026-12-31 03:21:52.435831+00');


--
-- Data for Name: chunks; Type: TABLE DATA; Schema: quire; Owner: -
--

INSERT INTO quire.chunks VALUES (1, 0, '\x504b0304');
INSERT INTO quire.chunks VALUES (2, 0, '\x6e6f746573');
INSERT INTO quire.chunks VALUES (3, 0, '\x89504e470d0a1a0a0000000d4948445200000004000000030800000000919ff11a0000001349444154789c6262606060401080000000ffff004b00070a4aeb250000000049454e44ae426082');
INSERT INTO quire.chunks VALUES (4, 0, '\x6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a');
INSERT INTO quire.chunks VALUES (5, 0, '\x89504e470d0a1a0a0000000d4948445200000004000000030800000000919ff11a0000001349444154789c6262606060401080000000ffff004b00070a4aeb250000000049454e44ae426082');
INSERT INTO quire.chunks VALUES (6, 0, '\x6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a');
INSERT INTO quire.chunks VALUES (7, 0, '\x504b0304');
INSERT INTO quire.chunks VALUES (8, 0, '\x6e6f746573');
INSERT INTO quire.chunks VALUES (9, 0, '\x89504e470d0a1a0a0000000d4948445200000004000000030800000000919ff11a0000001349444154789c6262606060401080000000ffff004b00070a4aeb250000000049454e44ae426082');
INSERT INTO quire.chunks VALUES (10, 0, '\x6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a6c696e650a');


--
-- Data for Name: contents; Type: TABLE DATA; Schema: quire; Owner: -
--

INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (1, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (2, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (3, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (4, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (5, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (6, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (7, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (8, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (9, NULL);
INSERT INTO quire.contents OVERRIDING SYSTEM VALUE VALUES (10, NULL);


--
-- Data for Name: members; Type: TABLE DATA; Schema: quire; Owner: -
--



--
-- Data for Name: migrations; Type: TABLE DATA; Schema: quire; Owner: -
--

INSERT INTO quire.migrations VALUES (1, '2026-12-31 03:21:52.166897+00');
INSERT INTO quire.migrations VALUES (2, '2026-12-31 03:21:52.26193+00');
INSERT INTO quire.migrations VALUES (3, '2026-12-31 03:21:52.306826+00');


--
-- Data for Name: owners; Type: TABLE DATA; Schema: quire; Owner: -
--

INSERT INTO quire.owners VALUES ('copy-6RXKHIK4CD4T5FWD4TWJAZNCXL', '-infinity', NULL, '2026-12-31 03:21:52.337076+00', true);
INSERT INTO quire.owners VALUES ('copy-FAJRHNFHDAMGCS3TT2GA2FL4WK', '-infinity', NULL, '2026-12-31 03:21:52.371593+00', true);
INSERT INTO quire.owners VALUES ('copy-GVZKZI2TISI5QYHTBB65BWWZEV', '-infinity', NULL, '2026-12-31 03:21:52.39142+00', true);
INSERT INTO quire.owners VALUES ('copy-FGBZTPOWCYM35SFNPBJ5MGKDBQ', '-infinity', NULL, '2026-12-31 03:21:52.407575+00', true);
INSERT INTO quire.owners VALUES ('copy-SRFYOD5UFWZMVDSDHUDFFQJTAU', '-infinity', NULL, '2026-12-31 03:21:52.42119+00', true);
INSERT INTO quire.owners VALUES ('copy-3QL3GFESPHCUNP4VVYZWOPV3OH', '-infinity', NULL, '2026-12-31 03:21:52.438733+00', true);
INSERT INTO quire.owners VALUES ('copy-EVD3ZDVIYBERVWPSL3LAX3IIHE', '-infinity', NULL, '2026-12-31 03:21:52.451052+00', true);
INSERT INTO quire.owners VALUES ('copy-DBN5HQLZ3EBR4GCEFUBRX5VBRR', '-infinity', NULL, '2026-12-31 03:21:52.467176+00', true);


--
-- Data for Name: parcels; Type: TABLE DATA; Schema: quire; Owner: -
--



--
-- Data for Name: postings; Type: TABLE DATA; Schema: quire; Owner: -
--



--
-- Data for Name: sessions; Type: TABLE DATA; Schema: quire; Owner: -
--

INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('Main: café', 1, 'copy-6RXKHIK4CD4T5FWD4TWJAZNCXL', 1, 103, 11767, false, '2026-12-31 03:21:52.350121+00', '\xa6016469646c65071a69ecc614080f09a601194b780218320312040c050606fb3fae106ab14ec2050a1b000001b8dac5b4000b1b000001b8e022fe80', '{2062387158,2055847251,-1558883940,554659202,-1855588591,-1048351125}', '{0,0,-1893456000000,0,-1893456000000,1893546000000}', true);
INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('Main: café~5b9cb0f6f81a8476', 2, 'copy-FAJRHNFHDAMGCS3TT2GA2FL4WK', 2, 50, 7033, false, '2026-12-31 03:21:52.379828+00', '\xa7016469646c65046b4d61696e3a20636166c3a90681744d61696e3a20636166c3a9233639656363363134071ad4f673cd080209a3011908bf020306fb3f7bb2788db0574c0a1b000001b8dac5b400', '{2062387158,2055847251,-1558883940,-1338010479,972605049,471597341,-1395005958,554659202,-1855588591}', '{0,0,-1893456000000,0,-1893456000000,0,-1893456000000,0,-1893456000000}', true);
INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('billed', 3, 'copy-GVZKZI2TISI5QYHTBB65BWWZEV', 3, 18, 2804, false, '2026-12-31 03:21:52.400246+00', '\xa6016469646c65071a9bdee3ac080209a3011903f4020206fb3f691dde37585be20a1b000001b8dac5b7e80b1b000001b8dac5bbd0', '{2062387158,2055847251,-1558883940,554659202,-1855588591,-1048351125}', '{0,0,-1893456001000,0,-1893456001000,1893456002000}', true);
INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('handed', 4, 'copy-FGBZTPOWCYM35SFNPBJ5MGKDBQ', 4, 30, 4967, false, '2026-12-31 03:21:52.415557+00', '\xa5016469646c65071a23b1a7a2080609a60119098f021203090406050306fb3f7f316e371540030a1b000001b8dac5b7e8', '{2062387158,2055847251,-1558883940,554659202,-1855588591}', '{0,0,-1893456001000,0,-1893456001000}', true);
INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('interrupted', 5, 'copy-SRFYOD5UFWZMVDSDHUDFFQJTAU', 5, 16, 3061, true, '2026-12-31 03:21:52.424184+00', '\xa5016772756e6e696e67071ade63b532080309a601190690020703060404050206fb3f751611ba3ca7500a1b000001b8dac5b7e8', '{2062387158,998780390,-1442209843,554659202,-1855588591}', '{0,0,-1893456001000,0,-1893456001000}', true);
INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('parked', 6, 'copy-3QL3GFESPHCUNP4VVYZWOPV3OH', 6, 112, 9302, false, '2026-12-31 03:21:52.443139+00', '\xa701716177616974696e675f617070726f76616c056b4d61696e3a20636166c3a90681744d61696e3a20636166c3a9233639656363363134071a23c062f0080109a60119039a020303030402050106fb3f670a3d70a3d70a0a1b000001b8dac5b400', '{2062387158,1672502262,1689367302,349861351,1821287419,471597341,-1395005958,554659202,-1855588591}', '{0,0,-1893456000000,0,-1893456000000,0,-1893456000000,0,-1893456000000}', true);
INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('waiting', 7, 'copy-EVD3ZDVIYBERVWPSL3LAX3IIHE', 7, 39, 5065, false, '2026-12-31 03:21:52.463131+00', '\xa8016f6177616974696e675f726573756c74026757616974696e6703a1647465616d67737570706f7274071ad13ee2a4080609a601190efc020f03060404050206fb3f88090b417ca2120a1b000001b8dac5b7e80b1b000001bbe61d6c00', '{2062387158,-881144462,-519691226,883364967,-1117763953,554659202,-1855588591,-1048351125}', '{0,0,-1893456001000,0,-1893456001000,0,-1893456001000,1906531200000}', true);
INSERT INTO quire.sessions OVERRIDING SYSTEM VALUE VALUES ('waiting~d4c921ae95ebcff6', 8, 'copy-DBN5HQLZ3EBR4GCEFUBRX5VBRR', 8, 11, 2486, false, '2026-12-31 03:21:52.471171+00', '\xa9016f6177616974696e675f726573756c7403a1647465616d67737570706f7274046777616974696e6706817077616974696e67236431336565326134071a558411fc080109a6011901cd020303030402050106fb3f576bc1eff9f87f0a1b000001b8dac5b7e80b1b000001b8dafca668', '{2062387158,-881144462,-519691226,-1862507870,1020336720,883364967,-1117763953,-1261327162,247210032,554659202,-1855588591,-1048351125}', '{0,0,-1893456001000,0,-1893456001000,0,-1893456001000,0,-1893456001000,0,-1893456001000,1893459601000}', true);


--
-- Data for Name: statuses; Type: TABLE DATA; Schema: quire; Owner: -
--



--
-- Name: contents_key_seq; Type: SEQUENCE SET; Schema: quire; Owner: -
--

SELECT pg_catalog.setval('quire.contents_key_seq', 10, true);


--
-- Name: epochs; Type: SEQUENCE SET; Schema: quire; Owner: -
--

SELECT pg_catalog.setval('quire.epochs', 8, true);


--
-- Name: sessions_key_seq; Type: SEQUENCE SET; Schema: quire; Owner: -
--

SELECT pg_catalog.setval('quire.sessions_key_seq', 8, true);


--
-- Name: batches batches_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (session, after);


--
-- Name: blobs blobs_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (session, id);


--
-- Name: chunks chunks_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (content, start);


--
-- Name: contents contents_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (key);


--
-- Name: members members_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (owner);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: owners owners_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.owners
    ADD CONSTRAINT owners_pkey PRIMARY KEY (name);


--
-- Name: parcels parcels_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.parcels
    ADD CONSTRAINT parcels_pkey PRIMARY KEY (id);


--
-- Name: postings postings_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (term, key, id);


--
-- Name: sessions sessions_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);


--
-- Name: statuses statuses_pkey; Type: CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.statuses
    ADD CONSTRAINT statuses_pkey PRIMARY KEY (session);


--
-- Name: blobs_content; Type: INDEX; Schema: quire; Owner: -
--

CREATE INDEX blobs_content ON quire.blobs USING btree (content);


--
-- Name: contents_uploading; Type: INDEX; Schema: quire; Owner: -
--

CREATE INDEX contents_uploading ON quire.contents USING btree (uploading) WHERE (uploading IS NOT NULL);


--
-- Name: owners_current; Type: INDEX; Schema: quire; Owner: -
--

CREATE INDEX owners_current ON quire.owners USING btree (name) WHERE (term IS NOT NULL);


--
-- Name: postings_session; Type: INDEX; Schema: quire; Owner: -
--

CREATE INDEX postings_session ON quire.postings USING btree (id);


--
-- Name: sessions_unfiled; Type: INDEX; Schema: quire; Owner: -
--

CREATE INDEX sessions_unfiled ON quire.sessions USING btree (owner) WHERE unfiled;


--
-- Name: sessions_unfinished; Type: INDEX; Schema: quire; Owner: -
--

CREATE INDEX sessions_unfinished ON quire.sessions USING btree (owner) WHERE unfinished;


--
-- Name: blobs blobs_content_fkey; Type: FK CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.blobs
    ADD CONSTRAINT blobs_content_fkey FOREIGN KEY (content) REFERENCES quire.contents(key);


--
-- Name: chunks chunks_content_fkey; Type: FK CONSTRAINT; Schema: quire; Owner: -
--

ALTER TABLE ONLY quire.chunks
    ADD CONSTRAINT chunks_content_fkey FOREIGN KEY (content) REFERENCES quire.contents(key) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


