"""The built-in labels."""


def _split(names: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in names.split(","))


# The classes of Quick, Draw! (Google, CC BY 4.0).
THINGS = _split("""
    aircraft carrier, airplane, alarm clock, ambulance, angel, animal migration, ant, anvil, apple, arm, asparagus,
    axe, backpack, banana, bandage, barn, baseball, baseball bat, basket, basketball, bat, bathtub, beach, bear,
    beard, bed, bee, belt, bench, bicycle, binoculars, bird, birthday cake, blackberry, blueberry, book, boomerang,
    bottlecap, bowtie, bracelet, brain, bread, bridge, broccoli, broom, bucket, bulldozer, bus, bush, butterfly,
    cactus, cake, calculator, calendar, camel, camera, camouflage, campfire, candle, cannon, canoe, car, carrot,
    castle, cat, ceiling fan, cell phone, cello, chair, chandelier, church, circle, clarinet, clock, cloud,
    coffee cup, compass, computer, cookie, cooler, couch, cow, crab, crayon, crocodile, crown, cruise ship, cup,
    diamond, dishwasher, diving board, dog, dolphin, donut, door, dragon, dresser, drill, drums, duck, dumbbell,
    ear, elbow, elephant, envelope, eraser, eye, eyeglasses, face, fan, feather, fence, finger, fire hydrant,
    fireplace, firetruck, fish, flamingo, flashlight, flip flops, floor lamp, flower, flying saucer, foot, fork,
    frog, frying pan, garden, garden hose, giraffe, goatee, golf club, grapes, grass, guitar, hamburger, hammer,
    hand, harp, hat, headphones, hedgehog, helicopter, helmet, hexagon, hockey puck, hockey stick, horse, hospital,
    hot air balloon, hot dog, hot tub, hourglass, house, house plant, hurricane, ice cream, jacket, jail, kangaroo,
    key, keyboard, knee, knife, ladder, lantern, laptop, leaf, leg, light bulb, lighter, lighthouse, lightning,
    line, lion, lipstick, lobster, lollipop, mailbox, map, marker, matches, megaphone, mermaid, microphone,
    microwave, monkey, moon, mosquito, motorbike, mountain, mouse, moustache, mouth, mug, mushroom, nail, necklace,
    nose, ocean, octagon, octopus, onion, oven, owl, paint can, paintbrush, palm tree, panda, pants, paper clip,
    parachute, parrot, passport, peanut, pear, peas, pencil, penguin, piano, pickup truck, picture frame, pig,
    pillow, pineapple, pizza, pliers, police car, pond, pool, popsicle, postcard, potato, power outlet, purse,
    rabbit, raccoon, radio, rain, rainbow, rake, remote control, rhinoceros, rifle, river, roller coaster,
    rollerskates, sailboat, sandwich, saw, saxophone, school bus, scissors, scorpion, screwdriver, sea turtle,
    see saw, shark, sheep, shoe, shorts, shovel, sink, skateboard, skull, skyscraper, sleeping bag, smiley face,
    snail, snake, snorkel, snowflake, snowman, soccer ball, sock, speedboat, spider, spoon, spreadsheet, square,
    squiggle, squirrel, stairs, star, steak, stereo, stethoscope, stitches, stop sign, stove, strawberry,
    streetlight, string bean, submarine, suitcase, sun, swan, sweater, swing set, sword, syringe, t-shirt, table,
    teapot, teddy-bear, telephone, television, tennis racquet, tent, The Eiffel Tower, The Great Wall of China,
    The Mona Lisa, tiger, toaster, toe, toilet, tooth, toothbrush, toothpaste, tornado, tractor, traffic light,
    train, tree, triangle, trombone, truck, trumpet, umbrella, underwear, van, vase, violin, washing machine,
    watermelon, waterslide, whale, wheel, windmill, wine bottle, wine glass, wristwatch, yoga, zebra, zigzag
""")

# The classes of Places365 (Zhou et al., CC BY), with paths such as /a/arena/hockey written as phrases.
PLACES = _split("""
    airfield, airplane cabin, airport terminal, alcove, alley, amphitheater, amusement arcade, amusement park,
    apartment building, aquarium, aqueduct, arcade, arch, archaelogical excavation, archive, hockey arena,
    performance arena, rodeo arena, army base, art gallery, art school, art studio, artists loft, assembly line,
    athletic field, atrium, attic, auditorium, auto factory, auto showroom, badlands, bakery, balcony,
    balcony interior, ball pit, ballroom, bamboo forest, bank vault, banquet hall, bar, barn, barndoor,
    baseball field, basement, basketball court, bathroom, indoor bazaar, outdoor bazaar, beach, beach house,
    beauty salon, bedchamber, bedroom, beer garden, beer hall, berth, biology laboratory, boardwalk, boat deck,
    boathouse, bookstore, booth, botanical garden, bow window, bowling alley, boxing ring, bridge, building facade,
    bullring, burial chamber, bus interior, bus station, butchers shop, butte, cabin, cafeteria, campsite, campus,
    natural canal, urban canal, candy store, canyon, car interior, carrousel, castle, catacomb, cemetery, chalet,
    chemistry lab, childs room, church interior, church, classroom, clean room, cliff, closet, clothing store,
    coast, cockpit, coffee shop, computer room, conference center, conference room, construction site, corn field,
    corral, corridor, cottage, courthouse, courtyard, creek, crevasse, crosswalk, dam, delicatessen,
    department store, sand desert, desert with vegetation, desert road, diner, dining hall, dining room,
    discotheque, doorway, dorm room, downtown, dressing room, driveway, drugstore, elevator door, elevator lobby,
    elevator shaft, embassy, engine room, entrance hall, escalator, excavation, fabric store, farm,
    fastfood restaurant, cultivated field, wild field, field road, fire escape, fire station, fishpond, flea market,
    florist shop, food court, football field, forest, forest path, forest road, formal garden, fountain, galley,
    garage interior, garage, gas station, gazebo, general store interior, general store, gift shop, glacier,
    golf course, greenhouse interior, greenhouse, grotto, gymnasium, hangar interior, hangar, harbor,
    hardware store, hayfield, heliport, highway, home office, home theater, hospital, hospital room, hot spring,
    hotel, hotel room, house, hunting lodge, ice cream parlor, ice floe, ice shelf, indoor ice skating rink,
    outdoor ice skating rink, iceberg, igloo, industrial area, inn, islet, jacuzzi, jail cell, japanese garden,
    jewelry shop, junkyard, kasbah, kennel, kindergarden classroom, kitchen, lagoon, lake, landfill, landing deck,
    laundromat, lawn, lecture room, legislative chamber, library interior, library, lighthouse, living room,
    loading dock, lobby, lock chamber, locker room, mansion, manufactured home, indoor market, outdoor market,
    marsh, martial arts gym, mausoleum, medina, mezzanine, moat, mosque, motel, mountain, mountain path,
    mountain snowy, movie theater, museum interior, museum, music studio, natural history museum, nursery,
    nursing home, oast house, ocean, office, office building, office cubicles, oilrig, operating room, orchard,
    orchestra pit, pagoda, palace, pantry, park, parking garage interior, parking garage, parking lot, pasture,
    patio, pavilion, pet shop, pharmacy, phone booth, physics laboratory, picnic area, pier, pizzeria, playground,
    playroom, plaza, pond, porch, promenade, pub, racecourse, raceway, raft, railroad track, rainforest, reception,
    recreation room, repair shop, residential neighborhood, restaurant, restaurant kitchen, restaurant patio,
    rice paddy, river, rock arch, roof garden, rope bridge, ruin, runway, sandbox, sauna, schoolhouse,
    science museum, server room, shed, shoe shop, shopfront, shopping mall, shower, ski resort, ski slope, sky,
    skyscraper, slum, snowfield, soccer field, stable, baseball stadium, football stadium, soccer stadium,
    indoor stage, outdoor stage, staircase, storage room, street, subway station platform, supermarket, sushi bar,
    swamp, swimming hole, indoor swimming pool, outdoor swimming pool, synagogue, television room,
    television studio, Asian temple, throne room, ticket booth, topiary garden, tower, toyshop, train interior,
    train station platform, tree farm, tree house, trench, tundra, deep ocean, utility room, valley,
    vegetable garden, veterinarians office, viaduct, village, vineyard, volcano, volleyball court, waiting room,
    water park, water tower, waterfall, watering hole, wave, wet bar, wheat field, wind farm, windmill, yard,
    youth hostel, zen garden
""")

BUILT_IN = tuple(dict.fromkeys(THINGS + PLACES))
