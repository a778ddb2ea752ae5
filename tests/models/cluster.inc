/*
 * One cluster key: this host's table and sessions, the key's queue in etcd, and another host. Each
 * model adds this host's keeper, which is holdfast-etcd.
 *
 * A write that has been sent is applied at any later time, or never. Time is counted in heartbeats:
 * a deadline of n is that of the nth that was sent, and the first "expired" deadlines have passed.
 */
#define SHARE 1
#define EXCLUSIVE 2
#define BOTH 3
#define against(set) ((set) & EXCLUSIVE -> BOTH : ((set) -> EXCLUSIVE : 0))
#define token_of(revision, count) ((revision) * 4 + (count))

/* The table. A session is known by its mode. */
byte term = 1, deadline;
byte modes, base, counter, tenure_term;
byte locked, term_of[3];

/* etcd. This host's entries have the names 1 to NAMES, and one that is absent has revision 0. */
byte revision, created[NAMES + 1], value[NAMES + 1];
byte peer_created, peer_value;

/* What the checks need. */
byte expired, promised[3], highest[3];
bool peer_holds;

#define held_in_term(mode) ((locked & mode) && term_of[mode] == term -> mode : 0)
#define tenure_use (held_in_term(SHARE) | held_in_term(EXCLUSIVE))
#define is_granted(name) (created[name] && \
    !(peer_created && peer_created < created[name] && (peer_value & against(value[name]))))
#define blocks_peer(name) (created[name] && created[name] < peer_created && \
    (value[name] & against(peer_value)))

inline check_token(mode, token)
{
    assert(token > highest[EXCLUSIVE] && (mode == SHARE || token > highest[SHARE]));
    highest[mode] = (token > highest[mode] -> token : highest[mode])
}

inline create_entry(name, set)
{
    revision++; created[name] = revision; value[name] = set
}

/* Sets an entry's modes, or deletes it. */
inline edit_entry(name, set)
{
    value[name] = (created[name] -> set : 0);
    created[name] = (value[name] -> created[name] : 0)
}

inline install(new_base, set)
{
#ifdef BUG_MODES_BEFORE_TOKENS
    atomic { modes = set; tenure_term = term };
    atomic { base = new_base; counter = 0; tenure_term = term }
#else
    atomic { base = new_base; counter = 0; tenure_term = term };
    modes = set
#endif
}

/* Takes the key, calls hf_fence, and holds it for any time. It leaves at a check that fails. */
proctype session(byte mode)
{
    byte my_term, token, until;

    do
    :: /* tenure_look */
#ifdef BUG_TENURE_OF_ANY_TERM
        atomic { modes & mode -> my_term = term; token = token_of(base, 0) };
#else
        atomic {
            (modes & mode) && tenure_term == term -> my_term = term; token = token_of(base, 0)
        };
#endif
        atomic { !(locked & against(mode)) -> locked = locked | mode };

        /* tenure_confirm. Its check of the deadline is left to hf_fence. */
        term_of[mode] = my_term;
        if
#ifdef BUG_CHECK_ONLY_BEFORE_LOCKING
        :: atomic { counter++; token = token + counter }
#else
        :: atomic { modes & mode -> counter++; token = token + counter }
        :: else -> break
#endif
        fi;
        if :: token / 4 == base :: else -> break fi;

        /* hf_fence */
#ifdef BUG_TERM_BEFORE_DEADLINE
        if :: term == my_term :: else -> break fi;
        until = deadline;
#else
        until = deadline;
        if :: term == my_term :: else -> break fi;
#endif
        atomic {
            if
            :: until > expired ->
                assert(!(peer_holds && (peer_value & against(mode))));
                check_token(mode, token);
                promised[mode] = until
            :: else
            fi;
            my_term = 0; token = 0; until = 0
        };
        break
    od;
    atomic {
        locked = locked & ~mode; term_of[mode] = 0; promised[mode] = 0;
        my_term = 0; token = 0; until = 0
    }
}

/* The other host asks for the key once, and may give up. */
proctype peer(byte mode)
{
    atomic { peer_value = mode; revision++; peer_created = revision };
    if
    :: atomic {
           !blocks_peer(1) && !blocks_peer(2) ->
           assert(promised[EXCLUSIVE] <= expired);
           assert(peer_value == SHARE || promised[SHARE] <= expired);
           check_token(peer_value, token_of(peer_created, 1));
           peer_holds = true
       }
    :: true
    fi;
    atomic { peer_holds = false; peer_created = 0; peer_value = 0; mode = 0 }
}
