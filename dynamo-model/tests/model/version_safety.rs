//! Versions across deletion and recreation of an item, and across releases of its model.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::{Item, Value, item};

use crate::harness::{Fixture, expect_error, get_future_time};

#[derive(Model, Clone, Debug, Default, PartialEq)]
struct Lease {
    #[model(hash_key)]
    id: u8,
    holder: String,
    note: Option<String>,
    #[model(ttl)]
    expires: Option<SystemTime>,
    #[model(version)]
    version: i32,
}

#[derive(Model, Clone, Debug, Default, PartialEq)]
#[model(table = "Profiles")]
struct Profile {
    #[model(hash_key)]
    id: u8,
    tags: BTreeSet<String>,
    #[model(default)]
    address: Address,
    #[model(flatten)]
    contact: Contact,
    #[model(version)]
    version: u64,
}

#[derive(Attribute, Clone, Debug, Default, PartialEq)]
struct Address {
    city: String,
    street: Option<String>,
}

#[derive(Attribute, Clone, Debug, Default, PartialEq)]
struct Contact {
    phone: Option<String>,
}

fn build_lease(holder: &str, hours: u64) -> Lease {
    Lease { holder: holder.into(), expires: Some(get_future_time(hours)), ..Lease::default() }
}

suite!(
    async fn a_version_of_an_earlier_item_never_matches(db: &Fixture) {
        db.create_table::<Lease>().await?;
        let stale = build_lease("a", 1).create().return_new().run(db).await?;
        Lease::delete(0).run(db).await?;
        let first =
            Lease { holder: "b".into(), ..stale.clone() }.create().return_new().run(db).await?;
        expect_error(VersionConflict, stale.put().run(db)).await?;

        let later = &db.with_time(get_future_time(2));
        let second = build_lease("c", 3).put().return_new().run(later).await?;
        expect_error(VersionConflict, first.put().run(later)).await?;
        let renew =
            Lease::update(0, |l| l.expires().set(get_future_time(9))).if_version(first.version);
        expect_error(VersionConflict, Transaction::new().with(renew).run(later)).await?;
        assert_eq!(Lease::get(0).run(later).await?, Some(second));
    }

    async fn an_initial_version_can_be_incremented_and_is_a_javascript_safe_integer(db: &Fixture) {
        db.create_table::<Lease>().await?;
        db.create_table::<Profile>().await?;
        let (mut small, mut large) = (BTreeSet::new(), BTreeSet::new());
        for id in 0..8 {
            small.insert(Lease { id, ..Lease::default() }.create().exactly_once().run(db).await?);
            db.put_raw_item::<Profile>(item! { "id" => id }).await;
            let first_update = Profile::update(id, |p| p.tags().insert(["new"])).if_version(0);
            large.insert(first_update.exactly_once().run(db).await?.version);
        }
        assert_eq!((small.len(), large.len()), (8, 8));
        assert!(small.iter().all(|version| (1 << 24..=1 << 30).contains(version)), "{small:?}");
        assert!(large.iter().all(|version| (1 << 24..=1 << 52).contains(version)), "{large:?}");
    }

    async fn a_retry_with_the_same_token_creates_the_same_version(db: &Fixture) {
        db.create_table::<Profile>().await?;
        let token = format!("{:x}", fastrand::u64(..));
        let both = [
            Profile::default().put().into(),
            dynamo_model::Write::from(Profile { id: 1, ..Profile::default() }.create()),
        ];
        let transaction = Transaction::from_iter(both).token(token);
        transaction.clone().run(db).await?;
        let stored = db.scan_raw_items::<Profile>().await?;
        transaction.run(db).await?;
        assert_eq!(db.scan_raw_items::<Profile>().await?, stored);
    }

    async fn a_versioned_put_preserves_undeclared_attributes(db: &Fixture) {
        db.create_table::<Profile>().await?;
        let address = item! { "city" => "York", "street" => "High", "zip" => 7 };
        let tags = Value::set(["a"])?;
        db.put_raw_item::<Profile>(item! { "id" => 0, "newer" => true, "tags" => tags, "phone" => "1", "address" => Value::map(&address)? }).await;

        let mut profile = Profile::default();
        profile.address.city = "Leeds".into();
        let expected = |version: u64| -> dynamo_model::Result<Item> {
            let address = Value::map(&item! { "city" => "Leeds", "zip" => 7 })?;
            Ok(item! { "id" => 0, "newer" => true, "address" => address, "version" => version })
        };
        profile.version = profile.put().run(db).await?;
        assert_eq!(db.scan_raw_items::<Profile>().await?, [expected(profile.version)?]);
        profile.version = profile.put().run(db).await?;
        Transaction::new().with(profile.put()).run(db).await?;
        assert_eq!(db.scan_raw_items::<Profile>().await?, [expected(profile.version + 1)?]);
    }

    async fn a_versioned_put_preserves_undeclared_attributes_of_an_optional_struct(db: &Fixture) {
        #[derive(Model, Debug, PartialEq)]
        struct Customer {
            #[model(hash_key)]
            id: u8,
            address: Option<Address>,
            #[model(version)]
            version: u64,
        }

        db.create_table::<Customer>().await?;
        let stored = |city: &str, version: u64| -> dynamo_model::Result<Item> {
            let address = Value::map(&item! { "city" => city, "zip" => 7 })?;
            Ok(item! { "id" => 0, "address" => address, "version" => version })
        };
        db.put_raw_item::<Customer>(stored("York", 3)?).await;
        let customer = |city: Option<&str>, version| {
            let address = city.map(|city| Address { city: city.into(), ..Address::default() });
            Customer { id: 0, address, version }
        };
        customer(Some("Leeds"), 3).put().run(db).await?;
        assert_eq!(db.scan_raw_items::<Customer>().await?, [stored("Leeds", 4)?]);
        for (city, version) in [(None, 4), (Some("Hull"), 5)] {
            customer(city, version).put().run(db).await?;
            assert_eq!(Customer::get(0).run(db).await?, Some(customer(city, version + 1)));
        }
    }

    async fn a_versioned_put_stores_a_struct_that_the_item_lacks(db: &Fixture) {
        db.create_table::<Profile>().await?;
        db.put_raw_item::<Profile>(item! { "id" => 0, "version" => 3 }).await;
        let profile =
            Profile { version: 3, ..Profile::default() }.put().return_new().run(db).await?;
        assert_eq!(db.scan_raw_items::<Profile>().await?, [profile.to_item()?]);
    }

    async fn a_new_item_inherits_nothing_from_an_expired_one(db: &Fixture) {
        db.create_table::<Lease>().await?;
        db.put_raw_item::<Lease>(
            item! { "id" => 0, "secret" => "a", "expires" => 4_000_000_000_u64 },
        )
        .await;
        let lease =
            build_lease("b", 9).put().return_new().run(&db.with_time(get_future_time(1))).await?;
        assert_eq!(db.scan_raw_items::<Lease>().await?, [lease.to_item()?]);
    }

    async fn a_rest_field_decides_which_undeclared_attributes_stay(db: &Fixture) {
        #[derive(Model, Debug)]
        struct Document {
            #[model(hash_key)]
            id: u8,
            #[model(rest)]
            rest: BTreeMap<String, Value>,
            #[model(version)]
            version: u32,
        }

        db.create_table::<Document>().await?;
        db.put_raw_item::<Document>(item! { "id" => 0, "a" => 1, "b" => 2, "version" => 1 }).await;
        let mut document = Document::get(0).run(db).await?.unwrap();
        document.rest.remove("a");
        document.put().run(db).await?;
        assert_eq!(
            db.scan_raw_items::<Document>().await?,
            [item! { "id" => 0, "b" => 2, "version" => 2 }]
        );
    }

    async fn a_model_too_large_for_an_update_expression_preserves_undeclared_attributes(
        db: &Fixture,
    ) {
        #[derive(Attribute, Clone, Debug, Default, PartialEq)]
        struct Four<T> {
            a: T,
            b: T,
            c: T,
            d: T,
        }

        #[derive(Model, Clone, Debug, Default, PartialEq)]
        struct Wide {
            #[model(hash_key)]
            id: u8,
            cells: Four<Four<Four<Four<u8>>>>,
            #[model(version)]
            version: u32,
        }

        db.create_table::<Wide>().await?;
        let add_newer = |wide: &Wide| {
            let item = wide.to_item().unwrap();
            Item::build(|map| {
                map.copy_all(item.as_map());
                map.entry("newer").bool(true);
            })
        };
        let mut wide = Wide { version: 1, ..Wide::default() };
        db.put_raw_item::<Wide>(add_newer(&wide)?).await;
        wide.cells.d.c.b.a = 1;
        wide.version = wide.put().run(db).await?;
        assert_eq!(db.scan_raw_items::<Wide>().await?, [add_newer(&wide)?]);
        expect_error(VersionConflict, Wide { version: 1, ..wide }.put().run(db)).await?;
    }
);
